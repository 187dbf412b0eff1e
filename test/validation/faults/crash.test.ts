import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { expect, test } from 'vitest'
import { atEnd, queryPostgres, stores } from '../../support/scratch.js'
import { startCluster } from './support/cluster.js'
import { trial, trialTime, untilSeen, untilSeenOnBoth, untilServing } from './support/trial.js'

test.for(stores)('one replica is killed, then both, on %s', trialTime, async (store) => {
  const cluster = await startCluster({ store })
  await trial(cluster, async (load) => {
    /** Kills while a gate of that replica is in flight. */
    async function kill(...indexes: number[]) {
      const killAll = () => Promise.all(indexes.map((index) => cluster.replicas[index].stop('SIGKILL')))
      let output = await load.build(indexes[0])
      for (let tries = 0; !output && tries < 10; tries++) output = await load.build(indexes[0])
      let killed: ReturnType<typeof killAll> | undefined
      output!.whileRead = () => (killed = killAll())
      expect((await load.gate(indexes[0], output!)).codes).toEqual(['no_answer'])
      expect((await killed!).map(({ status }) => status)).toEqual(indexes.map(() => null))
    }

    await kill(0)
    await untilSeen(load, ['allow'], { replica: 1, route: /gate$/, count: 3 })
    await cluster.replace(0)
    await untilServing(load, 0)
    await kill(1, 0)
    await Promise.all([cluster.replace(0), cluster.replace(1)])
  })
})

async function startOwnPostgres() {
  const thread = new Worker(new URL('./support/postgres-thread.mjs', import.meta.url), { execArgv: [] })
  const [url] = await once(thread, 'message')
  function order(name: string) {
    thread.postMessage(name)
    return once(thread, 'message')
  }
  atEnd(() => order('stop').then(() => thread.terminate()))
  return { url, restart: () => order('restart') }
}

test('Postgres crashes, although it is set to acknowledge commits before they are on disk', trialTime, async () => {
  const postgres = await startOwnPostgres()
  for (const setting of ['synchronous_commit = off', "wal_writer_delay = '10s'"])
    await queryPostgres(postgres.url, `alter system set ${setting}`)
  await queryPostgres(postgres.url, 'select pg_reload_conf()')
  await trial(await startCluster({ database: postgres.url }), async (load) => {
    const sinceMs = performance.now() - load.cluster.deadlineMs
    await postgres.restart()
    await untilSeenOnBoth(load, ['store_unavailable'], { sinceMs })
  })
})
