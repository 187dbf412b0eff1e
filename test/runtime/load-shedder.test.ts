import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { LoadShedder } from '../../src/runtime/load-shedder.js'

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance', 'setTimeout'] }))
afterEach(() => void vi.useRealTimers())

function world(isSaturated: boolean) {
  const loop = { isSaturated }
  const shedder = new LoadShedder(1500, () => Number(loop.isSaturated))
  const answers: { mayStart: boolean; waitedMs: number; arrivedAt: number }[] = []
  /** Each request that starts leaves after `workMs`. */
  function arrive(count: number, workMs = 60_000, weight?: number) {
    const arrivedAt = performance.now()
    for (const request of Array.from({ length: count }, () => ({ weight }))) {
      Promise.resolve(shedder.pass(request)).then((mayStart) => {
        answers.push({ mayStart, waitedMs: performance.now() - arrivedAt, arrivedAt })
        if (mayStart) setTimeout(() => shedder.leave(request), workMs)
      })
    }
  }
  const started = async (afterMs: number) => {
    await Promise.resolve()
    await vi.advanceTimersByTimeAsync(afterMs)
    return answers.filter(({ mayStart }) => mayStart).length
  }
  return { loop, shedder, answers, arrive, started }
}

test('while the event loop has time, any number start at once', async () => {
  const { arrive, started } = world(false)
  arrive(1000)
  expect(await started(0)).toBe(1000)
})

test('a burst that saturates it waits, and is let in whole', async () => {
  const { loop, arrive, started } = world(true)
  arrive(800)
  expect(await started(200)).toBe(63)
  loop.isSaturated = false
  expect(await started(1200)).toBe(800)
})

test('under saturation many light requests may be in flight, and few heavy ones', async () => {
  for (const [weight, expected] of [
    [1, 1000],
    [200, 13],
    [10_000, 3],
  ]) {
    const { arrive, started } = world(true)
    arrive(1000, 60_000, weight)
    expect(await started(100)).toBe(expected)
  }
})

test('accepting connections goes before starting, but never starves it', async () => {
  const { shedder, arrive, started } = world(true)
  shedder.noteConnection()
  arrive(10)
  expect([await started(40), await started(20)]).toEqual([1, 10])
})

test('under a standing overload some start after a short wait, and the rest are refused at once', async () => {
  const { answers, arrive, started } = world(true)
  for (let tick = 0; tick < 500; tick++) {
    arrive(32, 200)
    await started(10)
  }
  const waits = (mayStart: boolean) =>
    answers.filter((answer) => answer.arrivedAt > 2000 && answer.mayStart === mayStart).map(({ waitedMs }) => waitedMs)
  expect(waits(true).length).toBeGreaterThan(800)
  expect(Math.max(...waits(true))).toBeLessThan(400)
  expect(new Set(waits(false))).toEqual(new Set([0]))
})

test('urgent requests never wait, and have room of their own beyond the bound on all others', () => {
  const shedder = new LoadShedder(1500, () => 0)
  const passes = (count: number, isUrgent: boolean) =>
    Array.from({ length: count }, () => shedder.pass({}, isUrgent)).filter((mayStart) => mayStart === true).length
  expect([passes(3000, false), passes(3000, true)]).toEqual([2048, 128])
})
