import { getRequestListener } from '@hono/node-server'
import { createMcpHandler, ProtocolError, Server } from '@modelcontextprotocol/server'
import { beforeAll, expect, test } from 'vitest'
import { readinessOf } from '../../src/extension/checks/readiness.js'
import { providersSchema } from '../../src/extension/config.js'
import { listen, openOne } from './support/reading.js'
import { worlds } from './support/worlds.js'

let answer: any
let url: string
let tool: Awaited<ReturnType<typeof openOne>>
let resource: typeof tool
const toolEntry = (more = {}) => ({ type: 'mcp', url, tool: 'fetch', argument: 'id', ...more })

beforeAll(async () => {
  const handler = createMcpHandler(() => {
    const server = new Server({ name: 'scripted', version: '1' }, { capabilities: { tools: {}, resources: {} } })
    const reply = () => (answer instanceof Error ? Promise.reject(answer) : answer)
    server.setRequestHandler('tools/call', reply)
    server.setRequestHandler('resources/read', reply)
    return server
  })
  ;({ url } = await listen(getRequestListener((request) => handler.fetch(request), { overrideGlobalObjects: false })))
  tool = await openOne(toolEntry())
  resource = await openOne({ type: 'mcp', url, prefix: 'note:///' })
})

const text = (text: string) => ({ type: 'text', text })
const link = (uri: string) => ({ type: 'resource_link', name: 'plan', uri })
const image = (data: string) => ({ type: 'image', mimeType: 'image/png', data })
const embedded = (uri: string, text: string) => ({ type: 'resource', resource: { uri, text } })

async function given(result: any, provider = tool) {
  answer = result
  const [reading] = await provider.read(['plan'])
  return reading.ok ? { text: String(reading.content.bytes), revision: reading.content.revision } : reading.code
}

test.each<[string, (n: number) => object]>([
  ['structured content', (seats) => ({ content: [text('Done.')], structuredContent: { seats } })],
  ['a field beside the text', (seats) => ({ content: [text('Done.')], structuredContent: { text: 'Done.', seats } })],
  ['structured content beside an image', (seats) => ({ content: [image('AAAA')], structuredContent: { seats } })],
  ['structured content beside a link', (seats) => ({ content: [link('a:b')], structuredContent: { seats } })],
  ['a link', (n) => ({ content: [text('Done.'), link(`note:///${n}`)] })],
  ['an image', (n) => ({ content: [text('Done.'), image(`AAA${n}`)] })],
  ['an embedded text', (n) => ({ content: [text('Done.'), embedded('a:b', `${n}`)] })],
  ['the name of one of several resources', (n) => ({ content: [embedded('a:b', 'x'), embedded(`a:${n}`, 'y')] })],
  ['a field that the protocol does not know', (n) => ({ content: [text('Done.')], toolResult: n })],
])('a change in %s counts', async (_, resultOf) => {
  const { revision } = await given(resultOf(1))
  expect(revision).toMatch(/^\w{64}$/)
  expect((await given(resultOf(1))).revision).toBe(revision)
  expect((await given(resultOf(2))).revision).not.toBe(revision)
})

test('what 0.1.0 recorded of several resources still passes', async () => {
  answer = { content: [embedded('a:b', 'x'), embedded('a:c', 'y')] }
  const [{ content }] = await tool.read(['plan'])
  expect([String(content.bytes), content.formerRevision]).toEqual(['x\ny', content.sourceHash])
})

test('the rest of a result follows its text, whatever the order of its keys', async () => {
  const { text: whole } = await given({ content: [text('Done.')], structuredContent: { b: 1, a: 2 } })
  expect(whole).toBe('Done.\n{"structuredContent":{"a":2,"b":1}}')
})

test.each<[string[], object | undefined]>([
  [['{ "b": 1, "a": 2 }'], { a: 2, b: 1 }],
  [['Found:', '{"a":2}'], { a: 2 }],
  [['Ten seats.'], { content: 'Ten seats.' }],
  [['Ten seats.'], { id: 'plan', text: 'Ten seats.' }],
  [['10'], { result: 10 }],
  [['{"a":1}', '{"a":2}'], { result: [{ a: 1 }, { a: 2 }] }],
  [['one', 'two'], { result: ['one', 'two'] }],
  [['one'], {}],
  [['one'], undefined],
])('%j is the whole source beside %j', async (texts, structuredContent) => {
  const result = { content: texts.map(text), structuredContent, _meta: { requestId: 7 } }
  expect((await given(result)).text).toBe(texts.join('\n'))
})

test("the reference server's image is its bytes, though the result holds it twice", async () => {
  const { entry, put } = await worlds['the reference MCP filesystem server']!()
  put('a.png', 'pixels')
  expect(await (await openOne({ ...entry, tool: 'read_media_file' })).see(['a.png'])).toEqual(['pixels'])
})

test('a link alone is no content', async () => {
  expect(await given({ content: [link('note:///plan')] })).toBe('source_unreadable')
})

test.each([
  ['Not found', 'source_missing'],
  ['Error: Document "plan" does not exist.', 'source_missing'],
  ['Error executing tool fetch: Customer plan not found', 'source_missing'],
  ["ENOENT: no such file or directory, open '/srv/plan'", 'source_missing'],
  ["[Errno 13] Permission denied: '/srv/plan'", 'source_forbidden'],
  ['You do not have permission to read this page.', 'source_forbidden'],
  ...[
    "ENOENT: no such file or directory, open '/etc/secrets.json'",
    "ENOENT: no such file or directory, open '/srv/plan/index.lock'",
    "EACCES: permission denied, open '/var/cache/floorplan'",
    'spawn pandoc ENOENT',
    'connect EACCES /run/db.sock',
    'dial tcp: lookup wiki: no such host',
    'relation "documents" does not exist',
    'Could not load plan: workspace not found',
    'Session for plan not found',
    "Access denied for user 'wiki'@'10.0.0.2'",
    '403 Forbidden',
    'Forbidden: rate limit exceeded',
    'Method not allowed',
  ].map((words) => [words, 'provider_unavailable']),
])("a tool's error %s is %s", async (words, code) => {
  expect(await given({ content: [text(words)], isError: true })).toBe(code)
})

test.each([
  [-32602, 'Gone', { uri: 'note:///plan' }, 'source_missing'],
  [-32602, 'MCP error -32602: Resource note:///plan not found', undefined, 'source_missing'],
  [-32002, 'Resource not found', undefined, 'source_missing'],
  [0, 'Unknown resource: note:///plan', undefined, 'source_missing'],
  [-32602, 'Permission denied', undefined, 'source_forbidden'],
  [-32602, 'Invalid request parameters', undefined, 'provider_unavailable'],
  [-32602, 'API key not found', undefined, 'provider_unavailable'],
  [-32602, 'Session not found', undefined, 'provider_unavailable'],
  [-32002, 'Server not initialized', undefined, 'provider_unavailable'],
  [-32603, 'Shard not found', undefined, 'provider_unavailable'],
])("a resource's error %i, %s, with %j is %s", async (code, message, data, reason) => {
  expect(await given(new ProtocolError(code, message, data), resource)).toBe(reason)
})

test('patterns tell a refusal in words from content, with or without isError', async () => {
  const provider = await openOne(
    toolEntry({ match: 'access', forbiddenPattern: '^sorry,|"denied":true', missingPattern: '^E404' }),
  )
  expect(await given({ content: [text('Sorry, that is private.')] }, provider)).toBe('source_forbidden')
  expect(await provider.see(['plan'], { content: false })).toEqual(['source_forbidden'])
  expect(await given({ content: [text('Done.')], structuredContent: { denied: true } }, provider)).toBe(
    'source_forbidden',
  )
  expect(await given({ content: [text('E404')], isError: true }, provider)).toBe('source_missing')
  expect((await given({ content: [text('Say sorry, twice.')] }, provider)).text).toBe('Say sorry, twice.')
  await expect(openOne(toolEntry({ forbiddenPattern: '(' }))).rejects.toThrow('must be a regular expression')
  await expect(openOne(toolEntry({ missingPattern: 'gone|' }))).rejects.toThrow('must not match an empty text')
})

test.each([
  [{ match: 'access' }, [expect.stringContaining('forbiddenPattern')]],
  [{ match: 'access', forbiddenPattern: '^Sorry' }, []],
  [{}, []],
])('doctor warns where a refusal in words would pass: %j', async (keys, warnings) => {
  answer = { content: [text('Ten seats.')] }
  const entry = providersSchema.parse({ p: toolEntry(keys) }).p!
  const readiness = await readinessOf(entry, { name: 'p', baseDir: '.' }, { actor: 'doctor', deadlineMs: 20_000 })
  expect(readiness).toMatchObject({ problems: [], warnings })
})
