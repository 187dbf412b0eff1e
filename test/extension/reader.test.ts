import { describe, expect, test } from 'vitest'
import { defineProvider } from '../../src/extension/index.js'
import { sha256 } from '../../src/protocol/digest.js'
import { asker, jsonOf, listen, MIB, openOne, openReader, patient } from './support/reading.js'

const echo = ({ sources }: any) => ({ sources: sources.map(({ id }: any) => ({ id, status: 'ok', text: id })) })
const wanted = (provider: string, ...ids: string[]) => ids.map((id) => ({ provider, id, content: true }))
const silent = { recheck: () => new Promise(() => {}) }

/** The same reply in process, over HTTP, and over HTTP at a size that is parsed as a stream. */
const carriers: Record<string, (reply: any) => any> = {
  'in process': (reply) => ({ recheck: () => reply }),
  'over HTTP': async (reply) => ({ type: 'http', url: (await listen((_, out) => out.end(JSON.stringify(reply)))).url }),
  streamed: async (reply) => {
    const { url } = await listen((_, out) => out.end(' '.repeat(100_000) + JSON.stringify(reply)))
    return { type: 'http', url }
  },
}

describe.each(Object.keys(carriers))('a reply %s', (carrier) => {
  const open = async (reply: any) => openOne(await carriers[carrier]!(reply))
  const ok = { id: 'a', status: 'ok', text: 'SECRET' }
  const one = (fields: object) => ({ sources: [{ ...ok, ...fields }] })

  test.each(
    Object.entries({
      'is null': null,
      'has no list': { sources: { 0: ok } },
      'is empty': { sources: [] },
      'has an id twice': { sources: [ok, ok] },
      'has another id too': { sources: [ok, { ...ok, id: 'SECRET' }] },
      'has an entry that is no object': { sources: [ok, 7] },
      'has an unknown status': one({ status: 'SECRET' }),
      'has an inherited status': one({ status: 'constructor' }),
      'has no content': one({ text: undefined }),
      'has text that is a number': one({ text: 7 }),
      'has a lone surrogate': one({ text: 'a\ud800b' }),
      'ends in a lone surrogate': one({ text: 'a\ud800' }),
      'has both text and base64': one({ base64: 'YQ==' }),
      'has base64 without padding': one({ text: undefined, base64: 'YQ' }),
      'has base64 with other characters': one({ text: undefined, base64: 'Y!Q=' }),
      'has base64 with padding inside': one({ text: undefined, base64: 'YQ==YQ==' }),
      'has an empty revision': one({ revision: '' }),
      'has a revision with NUL': one({ revision: 'a\0' }),
      'has a long revision': one({ revision: 'é'.repeat(513) }),
      'has a revision that is a number': one({ revision: 7 }),
    }),
  )('that %s is invalid, and is not quoted', async (_, reply) => {
    const [reading] = await (await open(reply)).read(['a'])
    expect(reading.code).toBe('provider_invalid')
    expect(reading.detail).not.toContain('SECRET')
  })

  test('is hashed by the gateway, whatever hash it claims', async () => {
    const sources = [
      { base64: 'AP8A', id: '__proto__', status: 'ok', text: null, mediaType: 'image/png', revision: '7' },
      { id: 'a', status: 'ok', text: '', sourceHash: sha256('lie'), revision: null },
      { id: 'down', status: 'unavailable' },
      { id: 'no', status: 'forbidden', text: 'SECRET' },
    ]
    const [a, proto, down, no] = await (await open({ sources })).read(['a', '__proto__', 'down', 'no'])
    expect(a.content).toMatchObject({ sourceHash: sha256(''), revision: sha256(''), isText: true })
    const bytes = Buffer.from([0, 255, 0])
    expect(proto.content).toEqual({
      bytes,
      sourceHash: sha256(bytes),
      revision: '7',
      isText: false,
      mediaType: 'image/png',
    })
    expect([down.code, no.code, no.content]).toEqual(['provider_unavailable', 'source_forbidden', undefined])
  })
})

test('asks blind, in batches, and all providers at once', async () => {
  const requests: any[] = []
  const { promise: allAsked, resolve } = deferred()
  const recheck = async (request: any) => {
    if (requests.push(request) === 3) resolve()
    await allAsked
    return echo(request)
  }
  const reader = await openReader({ small: { recheck, batchSize: 2 }, other: { recheck } })
  const sources = [...wanted('small', 'a', 'b', 'c'), ...wanted('other', 'd')].map((w) => ({ ...w, sourceHash: 'x' }))
  const { readings } = await reader.read({ ...asker, goal: 'SECRET' } as any, sources, patient())
  expect(readings.map((reading: any) => String(reading.content.bytes))).toEqual(['a', 'b', 'c', 'd'])
  const asked = (...ids: string[]) => ({ ...asker, sources: ids.map((id) => ({ id, content: true })) })
  expect(requests).toEqual([asked('a', 'b'), asked('c'), asked('d')])
})

function deferred() {
  let resolve = () => {}
  return { promise: new Promise<void>((done) => (resolve = done)), resolve }
}

test('a provider is unknown outside its projects, and under a name that every object has', async () => {
  const reader = await openReader({ p: { recheck: echo, projects: ['other'], match: 'access', writable: true } })
  const { readings } = await reader.read(asker, [...wanted('p', 'a'), ...wanted('constructor', 'a')], patient())
  expect(readings).toMatchObject([{ code: 'provider_unknown' }, { code: 'provider_unknown' }])
  expect(reader.settings('default', 'p')).toBeUndefined()
  expect(reader.settings('other', 'p')).toMatchObject({ match: 'access', writable: true })
})

test('a provider without recheck is unsupported, also for a search', async () => {
  expect(await (await openOne(defineProvider({}))).see(['a'])).toEqual(['provider_unsupported'])
  const { search } = await openOne({ resolve: () => ({ candidates: [] }) })
  expect(await search('goal')).toMatchObject({ code: 'provider_unsupported' })
})

test('a provider that changes its request answers for the wrong ids', async () => {
  const recheck = (request: any) => {
    request.sources.pop()
    return echo(request)
  }
  expect(await (await openOne({ recheck })).see(['a', 'b'])).toEqual(['provider_invalid', 'provider_invalid'])
})

test('what a provider throws is not repeated', async () => {
  const events: any[] = []
  const recheck = () => {
    throw Object.assign(new Error('SECRET'), { code: 'source_missing' })
  }
  const reader = await openReader({ p: { recheck } }, { onRequest: (event: any) => events.push(event) })
  const { readings } = await reader.read(asker, wanted('p', 'a'), patient())
  expect(readings).toEqual([{ ok: false, code: 'provider_unavailable', detail: 'The provider failed.' }])
  expect(events).toEqual([{ provider: 'p', durationMs: expect.any(Number), failure: 'provider_unavailable' }])
})

test('600 gates may wait on a provider that ignores its signal; past its bound it alone is overloaded', async () => {
  const reader = await openReader({ silent, well: { recheck: echo } })
  const controller = new AbortController()
  const gates = Array.from({ length: 2100 }, () => reader.read(asker, wanted('silent', 'a'), controller.signal))
  expect((await gates[2099]!).readings).toMatchObject([{ code: 'overloaded' }])
  expect((await reader.read(asker, wanted('well', 'a'), patient())).readings).toMatchObject([{ ok: true }])
  controller.abort()
  expect((await gates[599]!).readings).toMatchObject([{ code: 'deadline_exceeded' }])
  for (const gate of gates) (await gate).release()
  const again = await reader.read(asker, wanted('silent', 'a'), AbortSignal.timeout(20))
  expect(again.readings).toMatchObject([{ code: 'deadline_exceeded' }])
})

test('a gate may read exactly 64 MiB, over all its providers', async () => {
  const text = 'x'.repeat(16 * MIB)
  const recheck = ({ sources }: any) => ({
    sources: sources.map(({ id }: any) => ({ id, status: 'ok', text: id === 'byte' ? 'x' : text })),
  })
  const reader = await openReader({ p: { recheck }, q: { recheck } })
  const full = [...wanted('p', '1', '2'), ...wanted('q', '3', '4')]
  const within = await reader.read(asker, full, patient())
  expect([within.overLimit, within.readings.every(({ ok }) => ok)]).toEqual([false, true])
  within.release()
  const over = await reader.read(asker, [...full, ...wanted('q', 'byte')], patient())
  expect(over.overLimit).toBe(true)
  expect(over.readings).toContainEqual(expect.objectContaining({ code: 'limit_exceeded' }))
})

test('a search names only sources of its own provider, and at most its limit', async () => {
  let reply: any = {
    candidates: [{ id: 'a', quote: 'q', provider: 'other', score: 1 }, { id: 'b' }],
    references: [{ id: 'c' }],
  }
  let asked: any
  const { url } = await listen(async (request, response) => {
    asked = [request.url, await jsonOf(request)]
    response.end(JSON.stringify(reply))
  })
  const { search } = await openOne({ type: 'http', url: `${url}/base/` })
  const found = { candidates: [{ provider: 'p', id: 'a', quote: 'q' }], references: [{ provider: 'p', id: 'c' }] }
  expect(await search('goal', 'alice', 1)).toEqual({ ok: true, ...found })
  expect(asked).toEqual(['/base/resolve', { ...asker, goal: 'goal', limit: 1 }])
  for (reply of [{}, { candidates: [{ id: '' }] }, { candidates: [{ id: 'a', range: { start: 2, end: 1 } }] }])
    expect(await search('goal')).toMatchObject({ code: 'provider_invalid' })
})
