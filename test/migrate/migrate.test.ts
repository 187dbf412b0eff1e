import { utimesSync } from 'node:fs'
import { expect, test } from 'vitest'
import { tablesMadeBy } from '../../migrate/source/schema.js'
import { upgradeStatements } from '../../src/store/migrations/index.js'
import { runCommand, spawnGateway, startGateway } from '../support/gateway.js'
import { newProject, outcome, success } from '../support/project.js'
import { queryPostgres, scratchPostgres } from '../support/scratch.js'
import { startWiki } from '../support/wiki.js'
import { ADD_RAW_COLUMNS, filesBeside, migrate, newSource, onSqlite, tablesIn, verify } from './support.js'

const AWKWARD = 'tab\t line\r\n back\\slash \\N \\. \b\f\v\x01 \ufeff日本語 😀 \uffff'

test("a killed server's store, its log too, serves the same from Postgres, and takes new work", async () => {
  const wiki = await startWiki()
  const providers = { wiki: wiki.entry }
  const old = await spawnGateway({ providers })
  const project = await newProject(old, wiki, { [AWKWARD]: 'alpha' })
  const run = await project.newRun(AWKWARD)
  const step = await run.step(AWKWARD, [AWKWARD])
  const { key } = success(await old.call('POST', '/v1/keys', { role: 'viewer' }))
  success(await project.post('/revocations', { actor: 'bob' }))
  const paths = ['/runs', `/steps/${step}`, '/decisions', '/revocations']
  const records = () => Promise.all(paths.map(async (path) => success(await project.get(path))))
  const expected = await records()
  const checkpoint = await project.get('/ledger/checkpoint')
  const target = await scratchPostgres()
  expect(await migrate(old.database, target)).toMatchObject({
    status: 3,
    stderr: expect.stringMatching(/being served/),
  })
  await old.stop('SIGKILL')
  const files = filesBeside(old.database)
  expect(files.join()).toContain('store.db-wal')

  expect((await migrate(old.database, target)).status).toBe(0)
  expect(filesBeside(old.database)).toEqual(files)
  expect((await verify(old.database, target)).status).toBe(0)

  project.gateway = await startGateway({ providers, dir: old.dir, database: target })
  expect(await records()).toEqual(expected)
  expect(await project.get('/ledger/checkpoint')).toMatchObject({ status: 200, text: checkpoint.text })
  success(await project.gateway.call('GET', project.path, undefined, { key }))
  const later = await run.step('later', [], [step])
  expect(outcome(await run.gate([later]))).toBe('allow')
  project.shelf.put(AWKWARD, 'changed')
  expect(outcome(await run.gate([later]))).toEqual([`source_changed ${AWKWARD}`])
  expect(JSON.parse((await migrate(old.database, target, '--json')).stdout).status).toBe('already_migrated')
  expect((await runCommand('source-recheck', ['audit'], { cwd: old.dir })).status).toBe(0)
})

test('every table arrives, with the indexes and constraints of a store that was made on Postgres', async () => {
  const [source, target, fresh] = [newSource(), await scratchPostgres(), await scratchPostgres()]
  const files = filesBeside(source)
  const { tables } = JSON.parse((await migrate(source, target, '--json')).stdout)
  expect(filesBeside(source)).toEqual(files)
  await queryPostgres(fresh, upgradeStatements('postgres', 0).join(';'))
  expect(Object.keys(tables).sort()).toEqual((await tablesIn(fresh)).sort())
  expect(tables).toMatchObject({ runs: 3, projects: 1 })
  const rules = `select indexdef as rule from pg_indexes where schemaname = 'public' and tablename <> 'storage_migrations'
    union select conname || pg_get_constraintdef(oid) from pg_constraint
      where connamespace = 'public'::regnamespace and conname not like 'storage_migrations%' order by 1`
  expect(await queryPostgres(target, rules)).toEqual(await queryPostgres(fresh, rules))
})

test('a table or column that a later migration adds is found, with its key and sequence', () => {
  const tables = tablesMadeBy([
    ...upgradeStatements('sqlite', 0),
    'create table later (seq integer primary key autoincrement, note text)',
    'alter table runs add column added integer',
  ])
  expect(tables.find(({ name }) => name === 'later')).toMatchObject({ serial: 'seq', orderBy: ['seq'] })
  expect(tables.find(({ name }) => name === 'runs')!.columns).toContainEqual({ name: 'added', type: 'integer' })
})

test('times, 64-bit integers and awkward text are the same in any time zone; sequences pass deleted ids', async () => {
  const integers = [1_711_846_800_123n, -1n, 0n, 2n ** 53n + 1n, 2n ** 63n - 1n, -(2n ** 63n)]
  const texts = [AWKWARD, '\\N', '', null, '\\.\n', 'é'.repeat(300_000)]
  const source = newSource({ runs: 9, sql: 'delete from runs where seq > 6' })
  onSqlite(source, (db) => {
    const update = db.prepare('update runs set created_at = ?, refusals = ? where seq = ?')
    for (const [index, integer] of integers.entries()) update.run(integer, texts[index], index + 1)
  })
  const target = await scratchPostgres()
  const args = ['migrate', '--source', source, '--target', target, '--migration-id', 'one']
  expect((await runCommand('storage-migrate', args, { env: { TZ: 'Pacific/Chatham' } })).status).toBe(0)
  expect(await queryPostgres(target, 'select created_at::text as at, refusals from runs order by seq')).toEqual(
    integers.map((integer, index) => ({ at: `${integer}`, refusals: texts[index] })),
  )
  expect(await queryPostgres(target, "select nextval('runs_seq_seq')::int as id")).toEqual([{ id: 10 }])
})

test('a source is unchanged if its content is, and changed even if its size and time are not', async () => {
  const [source, target] = [newSource({ sql: ADD_RAW_COLUMNS }), await scratchPostgres()]
  expect((await migrate(source, target, '--scrub')).status).toBe(0)
  expect((await verify(source, target)).status).toBe(0)
  expect((await runCommand('storage-migrate', ['scrub', '--database', source])).status).toBe(0)
  utimesSync(source, 1, 1)
  expect(await migrate(source, target)).toMatchObject({ status: 0, stdout: expect.stringMatching(/already run/) })
  onSqlite(source, "update runs set actor = 'alicf' where seq = 2")
  utimesSync(source, 1, 1)
  expect(await migrate(source, target)).toMatchObject({
    status: 3,
    stderr: expect.stringMatching(/source has changed/),
  })
})

test('a store of an older version is copied as it is, and a server then upgrades it', async () => {
  const [source, target] = [newSource({ version: 1 }), await scratchPostgres()]
  expect((await migrate(source, target)).status).toBe(0)
  expect((await verify(source, target)).status).toBe(0)
  const gateway = await startGateway({ database: target })
  expect(success(await gateway.call('GET', '/v1/projects/default/runs')).runs).toHaveLength(3)
})

test('verify names each table that differs, and no other', async () => {
  const sql = "insert into writes values ('s', 1, 'ab', 'c', null, null, null); insert into erasures values ('r', 'p')"
  const [source, target] = [newSource({ sql }), await scratchPostgres()]
  expect((await migrate(source, target)).status).toBe(0)
  await queryPostgres(
    target,
    `update runs set refusals = '' where seq = 2; update writes set provider = 'a', source_id = 'bc';
    delete from erasures; drop table edges; alter table context_manifests add resolve_goal text; create table extra ()`,
  )
  onSqlite(source, "insert into sqlite_sequence values ('decisions', 5)")
  const { status, stdout, stderr } = await verify(source, target)
  const differing = ['context_manifests', 'decisions', 'edges', 'erasures', 'runs', 'writes', 'extra']
  expect([status, JSON.parse(stdout).differing]).toEqual([3, differing])
  expect(stderr).toContain(differing.join(', '))
})
