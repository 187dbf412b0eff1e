import { execFileSync } from 'node:child_process'
import { expect, onTestFinished, test, vi } from 'vitest'
import { spawnGateway, startGateway } from '../support/gateway.js'
import { newProject, outcome, success } from '../support/project.js'
import { queryPostgres, stores } from '../support/scratch.js'

type Gateway = Pick<Awaited<ReturnType<typeof startGateway>>, 'call'>

const readiness = async ({ call }: Gateway) => (await call('GET', '/readyz', undefined, { key: null })).status
const untilReadiness = (gateway: Gateway, status: number) =>
  expect.poll(() => readiness(gateway), { timeout: 20_000 }).toBe(status)
const onPostgres = test.runIf(stores.includes('postgres'))

/** Fails the ledger's inserts that meet `condition` as Postgres does on a full disk. Returns what frees it. */
async function fillDisk(database: string, condition = 'true') {
  await queryPostgres(
    database,
    `create function no_space() returns trigger language plpgsql as $$ begin raise disk_full; end $$;
    create trigger no_space before insert on ledger_entries for each row when (${condition}) execute function no_space()`,
  )
  return () => queryPostgres(database, 'drop trigger no_space on ledger_entries')
}

// Only Linux can change the limits of a process that is running.
test.runIf(process.platform === 'linux')('an idle gateway is not ready while its SQLite file is full', async () => {
  const gateway = await spawnGateway()
  const limitFiles = (bytes: string) => execFileSync('prlimit', [`--pid=${gateway.pid}`, `--fsize=${bytes}:`])
  await untilReadiness(gateway, 200)
  limitFiles('1')
  await untilReadiness(gateway, 503)
  expect((await gateway.call('GET', '/healthz')).status).toBe(200)
  limitFiles('unlimited')
  await untilReadiness(gateway, 200)
})

onPostgres('an idle gateway is not ready while Postgres takes no writes', async () => {
  const gateway = await startGateway({ store: 'postgres' })
  await untilReadiness(gateway, 200)
  const free = await fillDisk(gateway.database)
  await untilReadiness(gateway, 503)
  await free()
  await untilReadiness(gateway, 200)
})

onPostgres('once a request has failed, room for a small row does not make it ready', async () => {
  const gateway = await startGateway({ store: 'postgres' })
  const project = await newProject(gateway)
  const free = await fillDisk(gateway.database, 'length(new.body) > 100')
  expect(outcome(await project.post('/runs', { actor: 'alice' }))).toEqual(['store_unavailable'])
  await untilReadiness(gateway, 503)
  await free()
  await untilReadiness(gateway, 200)
})

onPostgres("it stays ready while writes wait in vain for a project's lock", async () => {
  const gateway = await startGateway({ store: 'postgres' })
  const { store } = gateway.services.runtime
  await store.transaction([{ name: 'default', exclusive: true }], async (tx) => {
    // Postgres ends a transaction that idles.
    const timer = setInterval(() => tx.query('select 1'), 500)
    try {
      const startRun = () => gateway.call('POST', '/v1/projects/default/runs', { actor: 'alice' })
      expect(outcome(await startRun())).toContain('store_unavailable')
      void startRun().catch(() => {})
      expect(await readiness(gateway)).toBe(200)
    } finally {
      clearInterval(timer)
    }
  })
})

test.for(stores)('many probes share one transaction, which leaves no entry, on %s', async (name) => {
  const gateway = await startGateway({ store: name })
  const { runtime, checkWritable } = gateway.services
  const entries = () => runtime.store.reader.query('select seq from ledger_entries order by seq')
  const before = await entries()
  const transaction = vi.spyOn(runtime.store, 'transaction')
  onTestFinished(() => transaction.mockRestore())
  const probes = Array.from({ length: 20 }, checkWritable)
  expect(transaction).toHaveBeenCalledTimes(1)
  await Promise.all(probes)
  expect(await readiness(gateway)).toBe(200)
  expect(await entries()).toEqual(before)
  expect(success(await gateway.call('GET', '/v1/projects/default/ledger/entries')).entries).toHaveLength(1)
})
