import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { queryPostgres, scratchPostgres } from '../../support/scratch.js'
import { startCluster } from './support/cluster.js'
import { startLink } from './support/link.js'
import { eventually, trial, trialTime, untilSeen, untilSeenOnBoth } from './support/trial.js'

/** Longer than the driver waits for a query or a connection. */
const SILENCE_MS = 5000
/** The last message of a query, which tells Postgres that it is complete. */
const SYNC = Buffer.from('S\0\0\0\x04')

async function startBehindLinks() {
  const database = await scratchPostgres()
  const links = [await startLink(database), await startLink(database)]
  onTestFinished(() => links.forEach((link) => void link.mend()))
  return { links, cluster: await startCluster({ database, routes: links.map(({ url }) => url) }) }
}

test('Postgres goes silent, and later gets all that was sent meanwhile', trialTime, async () => {
  const { links, cluster } = await startBehindLinks()
  await trial(cluster, async (load) => {
    const sinceMs = performance.now()
    for (const link of links) link.cut()
    await Promise.all([untilSeenOnBoth(load, ['store_unavailable'], { count: 4 }), sleep(SILENCE_MS)])
    for (const { answer } of load.traffic.exchanges.filter(({ sentMs }) => sentMs > sinceMs))
      expect(answer).toMatchObject({ status: 503, body: { decision: { id: null } } })
    expect((await cluster.replicas[0].call('GET', '/readyz')).status).toBe(503)
    for (const link of links) link.mend()
  })
})

const STALLED_LOCKS = `select distinct pid from pg_locks join pg_stat_activity using (pid)
  where locktype = 'advisory' and granted and datname = current_database()
    and wait_event = 'ClientRead' and xact_start < now() - interval '1 second'`

/** A draft is sent whole, with the run's state that it expects, so a cut in it leaves no lock held. */
const isAllowUnderLocks = (sent: string) => /verdict\W+allow/.test(sent) && !sent.includes(',"running",')

test.for([
  { where: 'between two statements', cutAt: () => 0 },
  { where: 'within a statement', cutAt: (chunk: Buffer) => (chunk.includes(SYNC) ? chunk.indexOf(SYNC) : undefined) },
])('one replica is cut off $where while it holds locks, and the other goes on', trialTime, async ({ cutAt }) => {
  const { links, cluster } = await startBehindLinks()
  await trial(cluster, async (load) => {
    const stalled = async () => (await queryPostgres(cluster.database, STALLED_LOCKS)).length
    // An allow is written under the project's lock, which every revocation needs.
    links[0].cutAt = (chunk) => (isAllowUnderLocks(chunk.toString('latin1')) ? cutAt(chunk) : undefined)
    await expect.poll(links[0].isCut, eventually).toBe(true)
    await Promise.all([
      expect.poll(stalled, { ...eventually, interval: 200 }).toBeGreaterThan(0),
      untilSeen(load, ['store_unavailable'], { replica: 0 }),
    ])
    const revocation = { source: { provider: 'wiki', id: 'unused' } }
    const revoke = async () => (await load.traffic.post(1, '/revocations', revocation)).codes
    await expect.poll(revoke, { ...eventually, message: 'a revocation by the other replica' }).toEqual(['ok'])
    await untilSeen(load, ['allow'], { replica: 1, route: /gate$/ })
    links[0].mend()
  })
})
