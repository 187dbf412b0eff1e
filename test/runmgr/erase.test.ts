import { execFileSync } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test, vi } from 'vitest'
import { tellHalts } from '../../src/watch/sweep.js'
import { checkpointOf, entriesOf, faultsIn, naive, query, richRun, startWorld } from '../ledger/support.js'
import { startGateway } from '../support/gateway.js'
import { newProject, outcome, success } from '../support/project.js'
import { stores } from '../support/scratch.js'

async function tablesHolding(database: string, text: string) {
  const names = database.startsWith('postgres')
    ? "select tablename as name from pg_tables where schemaname = 'public' order by 1"
    : "select name from sqlite_schema where type = 'table' order by 1"
  const holding: string[] = []
  for (const { name } of await query(database, names))
    if (JSON.stringify(await query(database, `select * from ${name}`)).includes(text)) holding.push(name)
  return holding
}

const erased = async (project: any, request: object) => success(await project.post('/erase', request)).erasedRuns

describe.each(stores)('on %s', (store) => {
  test("an actor's name and records are gone, the proofs hold, and descendants are unknown", async () => {
    const { gateway, project } = await startWorld({ store })
    const { run, last } = await richRun(project, 'carol')
    const halted = await project.newRun('carol')
    success(await halted.post('/halt'))
    await tellHalts(gateway.services.runtime.store, new AbortController().signal)
    const kept = await project.newRun('bob')
    const [derived, own] = [await kept.step('derived', [], [last]), await kept.step('own', ['a'])]
    const { revocation } = success(await project.post('/revocations', { actor: 'carol' }))
    await gateway.call('DELETE', `${project.path}/revocations/${revocation.id}`)
    const before = await checkpointOf(project)
    await run.step('unsealed', ['a'])
    expect(await tablesHolding(gateway.database, 'carol')).toEqual(['ledger_entries', 'runs', 'watch_messages'])

    expect(await erased(project, { actor: 'carol' })).toBe(2)
    for (const text of ['carol', run.id, halted.id, 'third page', 'unsealed"'])
      expect(await tablesHolding(gateway.database, text), text).toEqual([])
    expect(await query(gateway.database, 'select run from watch_runs')).toEqual([])
    expect(outcome(await kept.gate([derived]))).toEqual(['provenance_unknown'])
    expect(outcome(await kept.gate([own]))).toBe('allow')
    expect(outcome(await run.gate([]))).toBe('not_found')
    expect(naive.root((await entriesOf(project)).slice(0, before.size).map(({ leaf }) => leaf))).toBe(before.root)
    expect(await erased(project, { actor: 'carol' })).toBe(0)

    // The ids are free again, and don't take the erased steps' place.
    const again = await project.newRun('alice', { id: run.id })
    success(await again.finish(await again.start('last', [], { id: last })))
    expect(outcome(await kept.gate([derived]))).toEqual(['provenance_unknown'])
    expect(await faultsIn(gateway, before.note)).toEqual([])
  })

  test('a standing revocation stays, and so do the runs of that actor in another project', async () => {
    const { gateway, project, wiki } = await startWorld({ store })
    const other = await newProject(gateway, wiki)
    const [, elsewhere] = [await project.newRun('carol'), await other.newRun('carol')]
    success(await project.post('/revocations', { actor: 'carol' }))
    expect(await erased(project, { actor: 'carol' })).toBe(1)
    expect(outcome(await (await project.newRun('carol')).gate([]))).toEqual(['actor_revoked'])
    expect(outcome(await elsewhere.gate([]))).toBe('allow')
    expect(await faultsIn(gateway)).toEqual([])
  })

  test('a gate that was reading when its ancestor was erased is denied', async () => {
    const { project } = await startWorld({ store })
    const memory = await (await project.newRun('carol')).step('memory', ['a'])
    const run = await project.newRun('bob')
    project.shelf.intercept = async () => void (await erased(project, { actor: 'carol' }))
    expect(outcome(await run.gate([memory]))).toEqual(['provenance_unknown'])
  })

  test('a request that was reading when its own run was erased leaves nothing behind', async () => {
    const { gateway, project } = await startWorld({ store })
    const run = await project.newRun('carol')
    const step = await run.step('memory', ['a'])
    project.shelf.intercept = async () => void (await erased(project, { actor: 'carol' }))
    expect(outcome(await run.gate([step]))).toBe('not_found')
    expect(await tablesHolding(gateway.database, run.id)).toEqual([])
    expect(await faultsIn(gateway)).toEqual([])
  })

  test('idleness counts from the last thing that a run did, in any time zone', async () => {
    const { gateway, project } = await startWorld({ store })
    const [idle, busy] = [await project.newRun(), await project.newRun()]
    await sleep(5)
    const idleBefore = new Date(Date.now() + 2 * 3_600_000).toISOString().replace('Z', '+02:00')
    await sleep(5)
    await busy.gate([])
    expect(await erased(project, { idleBefore })).toBe(1)
    expect([outcome(await idle.gate([])), outcome(await busy.gate([]))]).toEqual(['not_found', 'allow'])
    expect(await faultsIn(gateway)).toEqual([])
  })

  test('many runs, and a run larger than one transaction, are erased whole', async () => {
    const pages = Object.fromEntries(Array.from({ length: 600 }, (_, index) => [`page-${index}`, 'text']))
    const { gateway, wiki } = await startWorld({ store })
    const project = await newProject(gateway, wiki, pages)
    await Promise.all(Array.from({ length: 60 }, () => project.newRun('carol')))
    const large = await project.newRun('carol')
    await large.step('wide', Object.keys(pages))
    for (let round = 0; round < 6; round++) {
      await Promise.all(Array.from({ length: 10 }, () => large.start('turn')))
      await Promise.all(Array.from({ length: 90 }, () => large.gate([])))
    }
    expect(await erased(project, { actor: 'carol' })).toBe(61)
    for (const table of ['runs', 'steps', 'receipts', 'decisions', 'erasures'])
      expect(await query(gateway.database, `select * from ${table}`), table).toEqual([])
    expect(await faultsIn(gateway)).toEqual([])
  }, 60_000)

  test('an erasure that was cut short denies and audits at once, and the next start finishes it', async () => {
    const { gateway, project, providers } = await startWorld({ store })
    const { last } = await richRun(project, 'carol')
    const kept = await project.newRun('bob')
    const [{ uid: run }] = await query(gateway.database, "select uid from runs where actor = 'carol'")
    const { length: entries } = await query(gateway.database, `select seq from ledger_entries where run = '${run}'`)
    const facts = [{ kind: 'run.erased', run, entries, by: 'actor' } as const]
    await gateway.services.runtime.store.write({
      project: project.id,
      exclusive: true,
      plan: async () => ({ facts, result: 0 }),
    })
    expect(outcome(await kept.gate([last]))).toEqual(['provenance_unknown'])
    await gateway.stop()
    expect(await faultsIn(gateway)).toEqual([])
    await startGateway({ dir: gateway.dir, database: gateway.database, providers })
    const waiting = { timeout: 20_000, interval: 300 }
    await vi.waitFor(async () => expect(await query(gateway.database, 'select * from erasures')).toEqual([]), waiting)
    expect(await tablesHolding(gateway.database, 'carol')).toEqual([])
    expect(await faultsIn(gateway)).toEqual([])
  })
})

test('the retention setting erases what has been idle for longer, and only that', async () => {
  const { gateway, project } = await startWorld()
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() - 31 * 86_400_000 })
  const old = await project.newRun().finally(vi.useRealTimers)
  const recent = await project.newRun()
  project.gateway = await startGateway({ dir: gateway.dir, database: gateway.database, retention: { idleDays: 30 } })
  await vi.waitFor(async () => expect((await project.get(`/runs/${old.id}`)).status).toBe(404), {
    timeout: 20_000,
    interval: 200,
  })
  expect(outcome(await recent.gate([]))).toBe('allow')
})

test("the name is in none of SQLite's files when the reply comes, and a long reader only puts that off", async () => {
  const { gateway, project } = await startWorld()
  const files = [gateway.database, `${gateway.database}-wal`]
  // In another process: to close a file here would drop this one's locks on it.
  const isOnDisk = (name: string) => execFileSync('cat', files, { maxBuffer: 2 ** 26 }).includes(name)
  for (const actor of ['carol', 'alice', 'mallory']) await (await project.newRun(actor)).step('memory', ['a'])
  expect(await erased(project, { actor: 'carol' })).toBe(1)
  expect([isOnDisk('carol'), isOnDisk('alice')]).toEqual([false, true])
  await gateway.services.runtime.store.snapshot(async (view) => {
    await view.query('select uid from runs')
    expect(await erased(project, { actor: 'mallory' })).toBe(1)
  })
  expect(await erased(project, { actor: 'mallory' })).toBe(0)
  expect(isOnDisk('mallory')).toBe(false)
  expect(await faultsIn(gateway)).toEqual([])
})

test('idleBefore is read in every spelling of RFC 3339', async () => {
  const { project } = await startWorld()
  for (const time of ['12-31t23:59:59z', '12-31 23:59:59Z', '12-31T23:59:60Z', '12-31T15:59:60.123456789-08:00']) {
    await project.newRun()
    expect(await erased(project, { idleBefore: `1998-${time}` }), time).toBe(0)
    expect(await erased(project, { idleBefore: `2998-${time}` }), time).toBe(1)
  }
  for (const idleBefore of ['2998-02-30T00:00:00Z', '2998-12-31T23:59:61Z', '2998-12-31 23:59:59', '2998-12-31'])
    expect(outcome(await project.post('/erase', { idleBefore })), idleBefore).toBe('invalid_request')
}, 60_000)

test('only an admin erases, and by one criterion', async () => {
  const { gateway, project } = await startWorld()
  const { key } = success(await gateway.call('POST', '/v1/keys', { role: 'engine' }))
  expect(outcome(await project.post('/erase', { actor: 'alice' }, { key }))).toBe('forbidden')
  for (const body of [{}, { idleBefore: 'yesterday' }, { actor: 'alice', idleBefore: '2030-01-01T00:00:00Z' }])
    expect(outcome(await project.post('/erase', body))).toBe('invalid_request')
})
