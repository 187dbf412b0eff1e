import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { Deadline } from '../../src/runtime/deadline.js'
import { noteLateness } from '../../src/runtime/lateness.js'

beforeAll(() => void vi.useFakeTimers())
afterAll(() => void vi.useRealTimers())

/** When the first of these requests, which arrive together, is ended and is given up. */
function timesOf(requests: number, lateMs = 0) {
  const times: number[] = []
  const note = () => times.push(Math.round(deadlines[0].elapsedMs))
  const deadlines = Array.from(
    { length: requests },
    (_, index) => new Deadline(3000, new AbortController().signal, index ? () => {} : note),
  )
  deadlines[0].signal.addEventListener('abort', note)
  vi.advanceTimersByTime(1999)
  noteLateness(lateMs)
  vi.advanceTimersByTime(60_000)
  for (const deadline of deadlines) deadline.close()
  return times
}

test('a few requests get their whole time, even after a stall', () => {
  expect(timesOf(64, 900)).toEqual([3000, 3150])
})

test('a crowd is ended early, the more so while timers fire late, but never before two thirds of its time', () => {
  expect(timesOf(464)).toEqual([2800, 3050])
  expect(timesOf(464, 140)[0]).toBeCloseTo(2500, -1)
  expect(timesOf(464, 5000)[0]).toBeCloseTo(2000, -1)
})
