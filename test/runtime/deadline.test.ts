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
  expect(timesOf(464)).toEqual([2800, 2950])
  // The stall is half a second old by then, and counts for less.
  expect(timesOf(464, 140)[0]).toBeCloseTo(2580, -2)
  expect(timesOf(464, 5000)[0]).toBeCloseTo(2000, -1)
})

test('a stall that comes late still ends a crowd early', () => {
  const deadlines = Array.from({ length: 100 }, () => new Deadline(3000, new AbortController().signal, () => {}))
  vi.advanceTimersByTime(2500)
  expect(deadlines[0].passed).toBe(false)
  noteLateness(400)
  vi.advanceTimersByTime(200)
  expect(deadlines[0].passed).toBe(true)
  for (const deadline of deadlines) deadline.close()
})
