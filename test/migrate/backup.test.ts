import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { spawnGateway } from '../support/gateway.js'
import { success } from '../support/project.js'
import { scratchDir } from '../support/scratch.js'
import { ADD_RAW_COLUMNS, filesBeside, newSource, onSqlite, SECRET, sqliteHolds, tool } from './support.js'

const backup = (source: string, output: string) => tool('backup', '--source', source, '--output', output)

test('a backup of a store that is being written is one private file, with all that was acknowledged', async () => {
  const gateway = await spawnGateway()
  const addRun = async () => success(await gateway.call('POST', '/v1/projects/default/runs', { actor: 'alice' }))
  await addRun()
  const dir = scratchDir()
  const output = join(dir, "it's a copy.db")
  const running = backup(gateway.database, output)
  let hasEnded = false
  void running.then(() => (hasEnded = true))
  for (let runs = 0; runs < 2000 && !hasEnded; runs++) await addRun()
  expect((await running).status).toBe(0)
  expect([readdirSync(dir), statSync(output).mode & 0o777]).toEqual([["it's a copy.db"], 0o600])
  const counts = 'select (select count(*) from runs), (select count(*) from ledger_entries where run is not null)'
  const [runs, entries] = onSqlite(output, (db) => db.prepare(counts).raw().get() as number[])
  expect(runs).toBeGreaterThan(0)
  expect(entries).toBe(runs)
})

test('a backup leaves the source as it was, and takes no byte of a dropped column along', async () => {
  const source = newSource({
    sql: `${ADD_RAW_COLUMNS}; update context_manifests set resolve_goal = resolve_goal || hex(zeroblob(9000)) || resolve_goal`,
  })
  const output = join(scratchDir(), 'copy.db')
  onSqlite(
    source,
    'alter table context_manifests drop resolve_goal; alter table context_manifests drop resolve_target_id',
  )
  const files = filesBeside(source)
  expect((await backup(source, output)).status).toBe(0)
  expect([sqliteHolds(source, SECRET), sqliteHolds(output, SECRET), filesBeside(source)]).toEqual([true, false, files])
})

test('raw columns, an output that exists and a missing folder each leave nothing behind', async () => {
  const dir = scratchDir({ taken: 'mine', 'stale-wal': 'a log' })
  expect((await backup(newSource({ sql: ADD_RAW_COLUMNS }), join(dir, 'copy'))).status).toBe(3)
  const source = newSource()
  for (const name of ['taken', 'stale']) expect((await backup(source, join(dir, name))).status).toBe(3)
  expect((await backup(source, join(dir, 'typo', 'copy'))).stderr).toMatch(/typo does not exist/)
  expect([readdirSync(dir), readFileSync(join(dir, 'taken'), 'utf8')]).toEqual([['stale-wal', 'taken'], 'mine'])
})
