import { once } from 'node:events'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { readRecheckBody } from '../../src/extension/providers/http/body.js'
import { sha256 } from '../../src/protocol/digest.js'
import { asker, driverContext, flood, jsonOf, listen, MIB, openOne, openReader, patient } from './support/reading.js'

const serve = async (handler: any, more = {}) => openOne({ type: 'http', url: (await listen(handler)).url, ...more })

test.each([
  [501, 'provider_unsupported'],
  [404, 'provider_unavailable'],
  [403, 'provider_unavailable'],
  [201, 'provider_unavailable'],
  [307, 'provider_unavailable'],
])('status %i is %s, whatever the body says', async (status, code) => {
  const good = JSON.stringify({ sources: [{ id: 'a', status: 'ok', text: 'a' }] })
  const { see } = await serve((request: any, response: any) =>
    response.writeHead(request.url === '/moved' ? 200 : status, { location: '/moved' }).end(good),
  )
  expect(await see(['a'])).toEqual([code])
})

test.each([
  [{ age: '300' }, 'provider_unavailable'],
  [{ 'x-cache-status': 'HIT' }, 'provider_unavailable'],
  [{ age: '0', 'x-cache-status': 'MISS' }, 'a'],
])('invites no cache, and a reply with %j gives %s', async (headers, outcome) => {
  let cacheControl = ''
  const { see } = await serve((request: any, response: any) => {
    cacheControl = request.headers['cache-control']
    response.writeHead(200, headers).end(JSON.stringify({ sources: [{ id: 'a', status: 'ok', text: 'a' }] }))
  })
  expect([await see(['a']), cacheControl]).toEqual([[outcome], 'no-cache, no-store'])
})

test('sends its token, and hangs up when the signal aborts', async () => {
  const controller = new AbortController()
  let [authorization, closed]: any[] = []
  const handler = (request: any, response: any) => {
    authorization = request.headers.authorization
    closed = once(response, 'close')
    response.write('{"sources":[', () => controller.abort())
  }
  const { see } = await serve(handler, { token: 'abc\n' })
  expect(await see(['a'], { signal: controller.signal })).toEqual(['deadline_exceeded'])
  expect(authorization).toBe('Bearer abc')
  await closed
})

test.each([
  ['text', '{"sources":[{"id":"a","status":"ok","text":"', 'x', 'limit_exceeded'],
  ['spaces', '{"sources":[', ' ', 'provider_invalid'],
  ['brackets', '', '[', 'provider_invalid'],
  ['an id', '{"sources":[{"id":"', 'x', 'provider_invalid'],
])('an endless flood of %s is cut off', async (_, head, filler, code) => {
  const { see } = await serve((_request: any, response: any) => flood(response, head, filler))
  expect(await see(['a'])).toEqual([code])
})

test.each([
  ['base64', 0xff, (bytes: Buffer) => `"base64":"${bytes.toString('base64')}"`],
  ['escapes', 0x01, (bytes: Buffer) => `"text":${JSON.stringify(bytes.toString())}`],
])('exactly 64 MiB pass as %s', async (_, byte, encode) => {
  const bytes = Buffer.alloc(16 * MIB, byte)
  const field = Buffer.from(encode(bytes))
  const { read } = await serve(async (request: any, response: any) => {
    for (const [index, { id }] of (await jsonOf(request)).sources.entries()) {
      response.write(index === 0 ? '{"sources":[{' : ',{')
      response.write(field)
      response.write(`,"id":"${id}","status":"ok"}`)
    }
    response.end(']}')
  })
  const hashes = (await read(['1', '2', '3', '4'])).map(({ content }) => content?.sourceHash)
  expect(hashes).toEqual(Array(4).fill(sha256(bytes)))
})

test("a reply is left as soon as it passes a gate's limit", async () => {
  const text = Buffer.alloc(13 * MIB, 'x')
  const { reader } = await serve((_request: any, response: any) => {
    response.write('{"sources":[')
    for (const id of '123456')
      for (const part of [`{"id":"${id}","status":"ok","text":"`, text, '"},']) response.write(part)
  })
  const wanted = [...'1234567'].map((id) => ({ provider: 'p', id, content: true }))
  const { overLimit, readings } = await reader.read(asker, wanted, patient())
  expect([overLimit, readings[6]]).toMatchObject([true, { code: 'limit_exceeded' }])
})

test('providers that stall in mid-reply hold up no gate that does not use them', async () => {
  const head = '{"sources":[{"id":"a","status":"ok","text":"'
  const most = Buffer.alloc(15 * MIB, 'x')
  const { url } = await listen((request, response) => {
    response.write(head)
    response.write(most)
    if (request.url === '/well/recheck') response.end('"}]}')
  })
  const reader = await openReader({ stalls: { type: 'http', url }, well: { type: 'http', url: `${url}/well` } })
  const controller = new AbortController()
  const read = (provider: string, signal: AbortSignal) =>
    reader.read(asker, [{ provider, id: 'a', content: true }], signal)
  const stalled = Array.from({ length: 20 }, () => read('stalls', controller.signal))
  for (let round = 0; round < 5; round++) {
    const { readings, release } = await read('well', patient())
    expect(readings[0]!.ok).toBe(true)
    release()
  }
  controller.abort()
  for (const { readings } of await Promise.all(stalled))
    expect(readings[0]).toMatchObject({ code: expect.stringMatching(/^(deadline_exceeded|overloaded)$/) })
})

test('gates hold no memory for a large reply, so any number of them are served while others stall', async () => {
  const text = Buffer.alloc(8 * MIB, 'x')
  const arrived: any[] = []
  const { reader } = await serve((_request: any, response: any) => {
    response.write('{"sources":[{"id":"a","status":"ok","text":"')
    // No reply ends before all have been sent this far, which is more than reads could hold.
    response.write(text, () => arrived.push(response) === 16 && arrived.map((waiting) => waiting.end('"}]}')))
  })
  const gate = () => reader.observe(asker, [{ provider: 'p', id: 'a', content: true, parts: [] }], patient())
  const results = await Promise.all(Array.from({ length: 16 }, gate))
  expect(results).toMatchObject(Array(16).fill({ observations: [{ digests: { sourceHash: sha256(text) } }] }))
})

test('a streamed reply whose list is replaced by a later one is invalid', async () => {
  const body: any = [Buffer.from('{"sources":[{"id":"a","status":"ok","text":"x"}],"sources":[1]}')]
  await expect(readRecheckBody(body, [{ id: 'a', content: true }], driverContext(), 0)).rejects.toMatchObject({
    code: 'provider_invalid',
  })
})

test('a streamed reply reads as JSON.parse reads it, wherever it is cut and however it is damaged', async () => {
  const outcomeOf = (chunks: Buffer[], count: number) => {
    const asked = Array.from({ length: count }, (_, index) => ({ id: `"${index}\\`, content: true }))
    const body: any = chunks.map((chunk) => Buffer.from(chunk))
    return readRecheckBody(body, asked, driverContext(count % 2 === 0), chunks.length > 1 ? 0 : Infinity).catch(
      ({ code }) => code,
    )
  }
  const content = fc.oneof(
    fc.record({ text: fc.string({ unit: 'binary' }) }),
    fc.record({ text: fc.string({ unit: fc.constantFrom('"', '\\', '\n', '}', 'é', '😀', '\0') }) }),
    fc.record({ base64: fc.uint8Array().map((bytes) => Buffer.from(bytes).toString('base64')) }),
  )
  const damage = fc.option(fc.tuple(fc.nat(), fc.constantFrom(...Buffer.from('"\\{}[],:u=d \n'), 0xff)), { freq: 2 })
  const property = fc.asyncProperty(
    fc.array(content, { minLength: 1, maxLength: 3 }),
    fc.boolean(),
    fc.integer({ min: 1, max: 20 }),
    damage,
    async (contents, isAscii, chunkBytes, hit) => {
      const extra = { text: 'x', sources: [{ text: 'y' }] }
      const sources = contents.map((fields, index) => ({ ...fields, id: `"${index}\\`, extra, status: 'ok' }))
      const json = JSON.stringify({ extra: [extra], sources })
      const escapeUnit = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
      const bytes = Buffer.from(isAscii ? json.replace(/[\u007f-\uffff]/g, escapeUnit) : json)
      if (hit) bytes[hit[0] % bytes.length] = hit[1]
      const chunks = [Buffer.from(' ')]
      for (let at = 0; at < bytes.length; at += chunkBytes) chunks.push(bytes.subarray(at, at + chunkBytes))
      const whole = await outcomeOf([bytes], contents.length)
      expect(await outcomeOf(chunks, contents.length)).toEqual(whole)
      if (!hit) expect(whole).toHaveLength(contents.length)
    },
  )
  await fc.assert(property, { seed: 1, numRuns: 400 })
})
