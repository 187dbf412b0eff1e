import { execFileSync } from 'node:child_process'
import { statSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { connectSqlite } from '../../../src/sqlite/driver.js'
import { startCluster } from './support/cluster.js'
import { eventually, trial, trialTime, untilSeenOnBoth } from './support/trial.js'

/** Longer than the store waits for the lock. */
const LOCKED_MS = 4000

function integrityOf(file: string) {
  const connection = connectSqlite(file)
  onTestFinished(() => void connection.close())
  return connection.pragma('integrity_check', { simple: true })
}

test('another program locks the file', trialTime, async () => {
  const cluster = await startCluster()
  await trial(cluster, async (load) => {
    const intruder = connectSqlite(cluster.database, { timeout: 10_000 }).exec('begin exclusive')
    onTestFinished(() => void intruder.close())
    const sinceMs = performance.now()
    await Promise.all([untilSeenOnBoth(load, ['store_unavailable'], { count: 4 }), sleep(LOCKED_MS)])
    for (const { answer } of load.traffic.exchanges.filter(({ sentMs }) => sentMs > sinceMs))
      expect(answer?.body.decision).toMatchObject({ verdict: 'deny', id: null })
    intruder.close()
  })
})

// Only Linux can change the limits of a process that is running.
test.runIf(process.platform === 'linux')('the disk is full, in the middle of a page', trialTime, async () => {
  const cluster = await startCluster()
  function limitFiles(bytes: number | 'unlimited') {
    for (const { pid } of cluster.replicas) execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${bytes}:`])
  }
  const readiness = () => Promise.all(cluster.replicas.map(async ({ call }) => (await call('GET', '/readyz')).status))
  await trial(cluster, async (load) => {
    // The log starts over at about 4 MB, so a limit past that would never be met.
    limitFiles(Math.min(statSync(`${cluster.database}-wal`).size + 100_001, 3_000_001))
    await untilSeenOnBoth(load, ['store_unavailable'], { count: 20 })
    for (const { output } of cluster.replicas) expect(output.stderr).toMatch(/disk I\/O error|disk is full/)
    await expect.poll(readiness, eventually).toEqual([503, 503])
    limitFiles('unlimited')
    await expect.poll(readiness, eventually).toEqual([200, 200])
  })
  expect(integrityOf(cluster.database)).toBe('ok')
})
