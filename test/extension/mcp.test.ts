import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { jsonOf, listen, MIB, openOne } from './support/reading.js'
import { worlds } from './support/worlds.js'

const reference = worlds['the reference MCP filesystem server']!

test.each(['serve', 'reject'])('a server that invites caching is asked again (older protocol: %s)', async (legacy) => {
  const { entry, put } = await worlds['mcp over stdio']!()
  const { see, read } = await openOne({ ...entry, args: [...entry.args, legacy] })
  for (const text of ['first', 'second']) {
    put('a', text)
    expect(await see(['a'])).toEqual([text])
  }
  const [{ content }] = await read(['blob'])
  expect(content).toMatchObject({ bytes: Buffer.from([0, 255, 0]), isText: false, mediaType: 'image/png' })
})

test('a server that dies is started again, and one that runs ends with the gateway', async () => {
  const { see, reader } = await openOne((await worlds['mcp over stdio']!()).entry)
  const [first] = await see(['pid'])
  process.kill(Number(first), 'SIGKILL')
  const [second] = await see(['pid'])
  expect(second).toMatch(/^\d+$/)
  expect(second).not.toBe(first)
  await reader.close()
  await vi.waitFor(() => expect(() => process.kill(Number(second), 0)).toThrow(), 10_000)
})

test.each(['mcp over stdio', 'mcp over http'])('an abort cancels the read: %s', async (name) => {
  const { entry, dir } = await worlds[name]!()
  const controller = new AbortController()
  const seen = (await openOne(entry)).see(['hang'], { signal: controller.signal })
  const logged = (event: string) =>
    vi.waitFor(() => expect(readFileSync(join(dir!, 'events'), 'utf8')).toContain(event), 20_000)
  await logged('started')
  controller.abort()
  expect(await seen).toEqual(['deadline_exceeded'])
  await logged('cancelled')
})

test("a tool's errors are told apart, and an id's own words decide nothing", async () => {
  const { entry, put } = await reference()
  put('sub/a', 'a')
  const { see } = await openOne(entry)
  expect(await see(['access denied', 'gone/a', 'sub/a/b', 'sub', '../a'])).toEqual([
    'source_missing',
    'source_missing',
    'source_missing',
    'source_unreadable',
    'source_forbidden',
  ])
  const unprefixed = await openOne({ ...entry, prefix: undefined })
  expect(await unprefixed.see([`${entry.prefix}../pid`])).toEqual(['source_forbidden'])
})

test.each([
  [{ tool: 'absent' }, 'provider_unavailable'],
  [{ argument: 'wrong' }, 'provider_unavailable'],
  [{ tool: undefined, argument: undefined }, 'provider_unsupported'],
  [{ command: 'no-such-program' }, 'provider_unavailable'],
])('a wrong configuration does not look like a deletion: %j', async (wrong, code) => {
  const { entry, put } = await reference()
  put('a', 'a')
  expect(await (await openOne({ ...entry, ...wrong })).see(['a'])).toEqual([code])
})

test('a message too large to hold is over the limit, and the next read works', async () => {
  const { entry, put } = await reference()
  put('huge', 'x'.repeat(50 * MIB))
  put('a', 'a')
  const { see } = await openOne(entry)
  expect(await see(['huge'])).toEqual(['limit_exceeded'])
  expect(await see(['a'])).toEqual(['a'])
})

test('a session that a restarted server has forgotten is made again', async () => {
  let session = 'first'
  const { url } = await listen(async (request, response) => {
    if (request.method !== 'POST' || request.headers.authorization !== 'Bearer t') return response.writeHead(405).end()
    const { id, method, params } = await jsonOf(request)
    if (method !== 'initialize' && request.headers['mcp-session-id'] !== session) return response.writeHead(404).end()
    if (id === undefined) return response.writeHead(202).end()
    const greeting = { ...params, capabilities: { resources: {} }, serverInfo: { name: 'old', version: '1' } }
    const result = method === 'initialize' ? greeting : { contents: [{ uri: params.uri, text: session }] }
    response.writeHead(200, { 'content-type': 'application/json', 'mcp-session-id': session })
    response.end(JSON.stringify({ jsonrpc: '2.0', id, result }))
  })
  const { see } = await openOne({ type: 'mcp', url, token: 't' })
  expect(await see(['note:///a'])).toEqual(['first'])
  session = 'second'
  expect(await see(['note:///a', 'note:///b'])).toEqual(['second', 'second'])
})

test.each(['serve', 'reject'])('a server that falls silent is replaced (older protocol: %s)', async (legacy) => {
  const { entry } = await worlds['mcp over stdio']!()
  const { see } = await openOne({ ...entry, args: [...entry.args, legacy] })
  const [frozen] = await see(['pid'])
  process.kill(Number(frozen), 'SIGSTOP')
  expect(await see(['pid'], { signal: AbortSignal.timeout(500) })).toEqual(['deadline_exceeded'])
  expect(await see(['pid'])).toEqual([expect.stringMatching(`^(?!${frozen}$)\\d+$`)])
  await vi.waitFor(() => expect(() => process.kill(Number(frozen), 0)).toThrow(), 20_000)
})
