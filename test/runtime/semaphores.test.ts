import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { ByteSemaphore, Lease } from '../../src/runtime/byte-semaphore.js'
import { mapBounded, Semaphore } from '../../src/runtime/semaphore.js'

const PATIENT_MS = 30_000
const { signal } = new AbortController()

test('requests that each take 64 bytes bit by bit all finish, and never hold much at once', async () => {
  const semaphore = new ByteSemaphore(32, 0)
  let [held, peak] = [0, 0]
  const request = async (group: string) => {
    const lease = new Lease(semaphore)
    for (let count = 0; count < 64; count++) {
      expect(await lease.hold(1, group, PATIENT_MS)).toBe(true)
      peak = Math.max(peak, ++held)
    }
    held -= 64
    lease.release()
  }
  await Promise.all([...'abc'].flatMap((group) => Array.from({ length: 30 }, () => request(group))))
  expect(peak).toBeLessThanOrEqual(2 * 64 + 32)
  expect([semaphore.countedBytes, semaphore.overdrawn.size, semaphore.waiters.size]).toEqual([0, 0, 0])
})

test('a group that holds all it can leaves room for its own small requests, and for a large one of another', () => {
  const semaphore = new ByteSemaphore(32, 1)
  const tryHold = (bytes: number, group?: string) => new Lease(semaphore).tryHold(bytes, group)
  expect(Array.from({ length: 4 }, () => tryHold(17, 'greedy'))).toEqual([true, true, true, false])
  expect([tryHold(1, 'greedy'), tryHold(2), tryHold(64, 'other'), tryHold(64, 'third')]).toEqual([
    true,
    false,
    true,
    false,
  ])
})

test('an overdraft passes on as soon as its bytes are freed, and a wait for room ends', async () => {
  const semaphore = new ByteSemaphore(0, 0)
  const [first, second, third] = [new Lease(semaphore), new Lease(semaphore), new Lease(semaphore)]
  first.tryHold(5, 'p')
  const waits = [second.hold(5, 'p', PATIENT_MS), third.hold(5, 'p', 1)]
  first.free(5)
  expect(await Promise.all(waits)).toEqual([true, false])
})

test('a released lease takes nothing, so that work which goes on after an abort leaks no room', () => {
  const lease = new Lease(new ByteSemaphore(32, 0))
  lease.release()
  expect(lease.tryHold(1, 'p')).toBe(false)
})

test('a task that was aborted while it waited is never started', async () => {
  const [semaphore, controller, started] = [new Semaphore(1), new AbortController(), [] as string[]]
  const first = semaphore.run(signal, async () => controller.abort('left'))
  const second = semaphore.run(controller.signal, async () => started.push('second'))
  await expect(first.then(() => second)).rejects.toBe('left')
  expect(started).toEqual([])
})

test('a batch that fails ends only when the reads under way have, and starts no more', async () => {
  const ended: number[] = []
  const read = async (delayMs: number) =>
    delayMs ? ended.push(await sleep(delayMs, delayMs)) : Promise.reject('failed')
  await expect(mapBounded([0, 20, 1], { width: 2, signal }, read)).rejects.toBe('failed')
  expect(ended).toEqual([20])
})
