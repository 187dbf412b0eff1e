import { setImmediate as nextTurn } from 'node:timers/promises'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { Turnstile } from '../../src/server/turnstile.js'

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }))
afterEach(() => void vi.useRealTimers())

/** Offers `arrivals` requests in each of `turns` turns of `turnMs`, and gives each request's answer and wait. */
async function offer(turns: number, turnMs: number, arrivals: (turn: number) => number) {
  const turnstile = new Turnstile(1500)
  const answers: { mayStart: boolean; waitedMs: number; turn: number }[] = []
  for (let turn = 0; turn < turns; turn++) {
    const arrivedAt = performance.now()
    for (let count = arrivals(turn); count > 0; count--) {
      Promise.resolve(turnstile.pass()).then((mayStart) =>
        answers.push({ mayStart, waitedMs: performance.now() - arrivedAt, turn }),
      )
    }
    await Promise.resolve()
    vi.advanceTimersByTime(turnMs)
    await nextTurn()
  }
  return answers
}

test('a burst of a thousand is let in whole', async () => {
  const answers = await offer(40, 30, (turn) => (turn === 0 ? 1000 : 0))
  expect(answers.filter(({ mayStart }) => mayStart)).toHaveLength(1000)
})

test('under a standing overload some start after a short wait, and the rest are refused at once', async () => {
  const late = (await offer(200, 30, (turn) => (turn < 180 ? 320 : 0))).filter(({ turn }) => turn > 130)
  const waits = (mayStart: boolean) =>
    late.filter((answer) => answer.mayStart === mayStart).map(({ waitedMs }) => waitedMs)
  expect(waits(true).length).toBeGreaterThan(1000)
  expect(Math.max(...waits(true))).toBeLessThan(400)
  expect(new Set(waits(false))).toEqual(new Set([0]))
})

test('slow turns let few start, and nobody waits without end', async () => {
  const answers = await offer(20, 100, (turn) => (turn === 0 ? 200 : 0))
  expect(answers).toHaveLength(200)
  expect(answers.filter(({ mayStart }) => mayStart).length).toBeLessThan(70)
})
