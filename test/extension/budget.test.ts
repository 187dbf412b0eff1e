import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { ByteBudget, Lease, Share } from '../../src/extension/reading/budget.js'
import { mapBounded } from '../../src/extension/reading/pool.js'
import { MIB, patient } from './support/reading.js'

test('gates that each take 64 MiB bit by bit all finish, and never hold much at once', async () => {
  const budget = new ByteBudget()
  const shares = [new Share(), new Share(), new Share()]
  let [heldMib, peakMib] = [0, 0]
  const gate = async (share: Share) => {
    const lease = new Lease()
    for (let mib = 0; mib < 64; mib++) {
      await budget.hold(lease, share, MIB)
      peakMib = Math.max(peakMib, ++heldMib)
    }
    heldMib -= 64
    budget.end(lease)
  }
  await Promise.all(shares.flatMap((share) => Array.from({ length: 30 }, () => gate(share))))
  expect(peakMib).toBeLessThanOrEqual(2 * 64 + 48 + 3 * 4)
  expect(shares.map(({ heldBytes, waiters }) => heldBytes + waiters)).toEqual([0, 0, 0])
})

test('a provider that holds all it can leaves room for its own small reads, and for a full gate of another', async () => {
  const budget = new ByteBudget()
  const [greedy, other] = [new Share(), new Share()]
  const leases = Array.from({ length: 100 }, () => new Lease())
  const waits = leases.map((lease) => budget.hold(lease, greedy, 16 * MIB)).filter(Boolean)
  expect(waits).toHaveLength(97)
  expect(budget.hold(new Lease(), greedy, 40_000)).toBeUndefined()
  expect(budget.hold(new Lease(), other, 64 * MIB)).toBeUndefined()
  for (const lease of leases.toReversed()) budget.end(lease)
  await expect(Promise.any(waits)).rejects.toThrow()
})

test('a batch that fails ends only when the reads under way have, and starts no more', async () => {
  const ended: number[] = []
  const read = async (delayMs: number) =>
    delayMs ? ended.push(await sleep(delayMs, delayMs)) : Promise.reject('failed')
  await expect(mapBounded([0, 20, 1], { width: 2, signal: patient() }, read)).rejects.toBe('failed')
  expect(ended).toEqual([20])
})

test('the wait is bounded', () => {
  const [budget, share] = [new ByteBudget(), new Share()]
  const holdMany = () => Array.from({ length: 300 }, () => budget.hold(new Lease(), share, 16 * MIB)?.catch(() => {}))
  expect(holdMany).toThrow(expect.objectContaining({ code: 'overloaded' }))
})
