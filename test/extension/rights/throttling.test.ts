import { afterEach, describe, expect, test, vi } from 'vitest'
import { defineProvider } from '../../../src/extension/index.js'
import { Pauses } from '../../../src/extension/throttling/pauses.js'
import { throttled, throttledFor } from '../../../src/extension/throttling/replies.js'
import { startGateway } from '../../support/gateway.js'
import { newProject, outcome } from '../../support/project.js'
import { openOne } from '../support/reading.js'
import { openOrigin, types } from './origin.js'
import { FORBIDDEN, latch, moduleOf, RETRYABLE } from './support.js'

afterEach(() => vi.restoreAllMocks())

const tooMany = { status: 429, headers: { 'retry-after': '60' } }
const paused = { code: RETRYABLE, retryAfterMs: expect.any(Number) }
const date = 'Fri, 01 Jan 2027 00:00:00 GMT'
const dateSeconds = Date.parse(date) / 1000

test.each<[Record<string, string>, number]>([
  [{}, 0],
  [{ 'retry-after': '7' }, 7],
  [{ 'retry-after': '3600' }, 60],
  [{ 'retry-after': 'soon' }, 0],
  [{ 'retry-after': '-5' }, 0],
  [{ date, 'retry-after': 'Fri, 01 Jan 2027 00:00:09 GMT' }, 9],
  [{ date, 'retry-after': 'Thu, 31 Dec 2026 00:00:00 GMT' }, 0],
  [{ date, 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(dateSeconds + 11) }, 11],
  [{ date, 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': `${dateSeconds + 12}000` }, 12],
  [{ date, 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '2027-01-01T00:00:13Z' }, 13],
  [{ 'ratelimit-remaining': '0', 'ratelimit-reset': '14' }, 14],
  [{ 'ratelimit-remaining': '0', 'ratelimit-reset': '14', 'retry-after': '2' }, 2],
  [{ 'x-ratelimit-remaining': '5', 'x-ratelimit-reset': '30' }, 0],
  [{ ratelimit: '"day";r=9;t=50, "burst";r=0;t=15' }, 15],
  [{ ratelimit: 'limit=10, remaining=0, reset=16' }, 16],
])('%j asks for a pause of %d s', (headers, seconds) => {
  expect(throttled(headers).retryAfterMs).toBe(seconds * 1000)
})

test('a pause lasts as long as was asked, and a later, shorter one does not cut it', async () => {
  const clock = vi.spyOn(performance, 'now').mockReturnValue(0)
  const pauses = new Pauses()
  const leftAfter = (request: () => Promise<unknown>) => pauses.run('', request).catch((error) => error.retryAfterMs)
  const refusedFor = (pauseMs: number) => leftAfter(() => Promise.reject(throttledFor(pauseMs)))
  expect(await Promise.all([refusedFor(5000), refusedFor(1000)])).toEqual([5000, 5000])
  clock.mockReturnValue(4000)
  expect(await leftAfter(async () => 'asked')).toBe(1000)
  clock.mockReturnValue(5000)
  expect(await leftAfter(async () => 'asked')).toBe('asked')
})

describe.each(types)('%s', (type) => {
  test('an origin that asks for a pause gets it from every actor, and one that names no time is asked again', async () => {
    const { entry, state } = await openOrigin(type, () => ({ status: 429 }))
    const { read, see } = await openOne(entry)
    expect(await see(['a'])).toEqual([RETRYABLE])
    state.answer = () => ({ ...tooMany, status: 403 })
    for (const actor of ['alice', 'alice', 'bob']) expect(await read(['a'], { actor })).toMatchObject([paused])
    expect(state.reads).toHaveLength(2)
  })

  test('with credentials, only the actor whose quota is spent is paused', async () => {
    const { entry, state } = await openOrigin(type, ({ token }) => (token === 'alice' ? tooMany : { text: 'text' }))
    const { read, see } = await openOne({ ...entry, credentials: moduleOf(({ actor }) => actor) })
    expect([await read(['a']), await read(['a'])]).toMatchObject([[paused], [paused]])
    expect(await see(['a'], { actor: 'bob' })).toEqual(['text'])
    expect(state.reads.map(({ token }) => token)).toEqual(['alice', 'bob'])
  })

  test('maxConcurrent bounds the reads in flight, over all requests', async () => {
    const full = latch()
    let [inFlight, most] = [0, 0]
    const { entry } = await openOrigin(type, async () => {
      most = Math.max(most, ++inFlight)
      if (inFlight === 3) setTimeout(full.open, 50)
      await full.opened
      inFlight--
      return { text: 'text' }
    })
    const { see } = await openOne({ ...entry, maxConcurrent: 3, batchSize: type === 'http' ? 1 : 1000 })
    const seen = await Promise.all(['alice', 'bob'].map((actor) => see([...'abcdef'], { actor })))
    expect([seen.flat(), most]).toEqual([Array(12).fill('text'), 3])
  })
})

test.each(['initialize', 'server/discover'])('mcp: a pause that is asked for at %s is kept', async (refused) => {
  const { entry, state } = await openOrigin('mcp', () => ({ text: 'text' }))
  state.greet = (method) => (method === refused ? tooMany : { status: 400 })
  expect(await (await openOne(entry)).read(['a'])).toMatchObject([paused])
})

test.each([
  [undefined, 32],
  [50, 50],
])('web: with maxConcurrent %s, one request reads %i pages at once', async (maxConcurrent, count) => {
  const all = latch()
  let asked = 0
  const { entry } = await openOrigin('web', async () => {
    if (++asked === count) all.open()
    await all.opened
    return { text: 'text' }
  })
  const { see } = await openOne({ ...entry, maxConcurrent })
  expect(await see(Array.from({ length: count }, (_, index) => `page-${index}`))).toEqual(Array(count).fill('text'))
})

test('a pause stops the rest of a batch, and leaves the answers that it already has', async () => {
  const { entry, state } = await openOrigin('web', ({ id }) => (id === 'a' ? 'forbidden' : tooMany))
  const { see } = await openOne({ ...entry, selector: 'p', maxConcurrent: 1 })
  expect(await see([...'abcd'])).toEqual([FORBIDDEN, RETRYABLE, RETRYABLE, RETRYABLE])
  expect(state.reads).toHaveLength(2)
})

test('a provider that never answers gives up its slot at the deadline', async () => {
  const controller = new AbortController()
  const provider = defineProvider({
    recheck: ({ sources }) =>
      sources[0]?.id === 'a'
        ? { sources: [{ id: 'a', status: 'ok', text: 'text' }] }
        : new Promise(() => setImmediate(() => controller.abort())),
  })
  const { see } = await openOne({ ...provider, maxConcurrent: 1 })
  expect(await Promise.all([see(['hang'], { signal: controller.signal }), see(['a'])])).toEqual([
    ['deadline_exceeded'],
    ['text'],
  ])
})

test("the denial's Retry-After says how long the pause is, for a gate, a read and a search", async () => {
  const { entry, state } = await openOrigin('http', () => ({ text: 'text' }))
  const project = await newProject(await startGateway({ providers: { wiki: entry, other: entry } }))
  const run = await project.newRun()
  const step = await run.step('read', ['a'])
  state.answer = () => ({ status: 503, headers: { 'retry-after': '45' } })
  const first = await run.gate([step])
  expect([outcome(first), first.headers.get('retry-after')]).toEqual([[`${RETRYABLE} a`], '45'])
  for (const body of [{ sources: [{ provider: 'wiki', id: 'a' }] }, { provider: 'wiki', goal: 'a' }])
    expect(Number((await run.post('/resolve', body)).headers.get('retry-after'))).toBeGreaterThan(1)
  state.answer = () => ({ status: 500 })
  expect((await run.post('/resolve', { provider: 'other', goal: 'a' })).headers.get('retry-after')).toBe('1')
})
