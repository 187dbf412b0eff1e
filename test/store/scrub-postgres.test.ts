import postgres from 'postgres'
import { expect, test } from 'vitest'
import { openStore } from '../../src/store/open.js'
import { PENDING_MARKER } from '../../src/store/scrub/raw-columns.js'
import { scrub } from '../../src/store/scrub/scrub.js'
import { ADD_RAW_COLUMNS, asNewRole, SECRET, startProxy, tool } from '../migrate/support.js'
import { startCommand } from '../support/gateway.js'
import { queryPostgres, scratchPostgres } from '../support/scratch.js'

/** How many of the database's files hold the secret: tables, indexes, TOAST and catalogs. */
async function filesWithSecret(url: string): Promise<number> {
  await queryPostgres(url, 'checkpoint')
  const [{ count }] = await queryPostgres(
    url,
    `select count(*)::int from pg_database, concat('base/', oid, '/') as folder, pg_ls_dir(folder) as file
    where datname = current_database() and position('${SECRET}' in pg_read_binary_file(folder || file, 0, 1e8::int, true)) > 0`,
  )
  return count
}

const isPending = async (url: string) =>
  (await queryPostgres(url, `select from pg_constraint where conname = '${PENDING_MARKER}'`)).length > 0

const filled = (table: string) => `
  insert into ${table} select n, '${SECRET}' || repeat('x', n % 2 * 9000), '${SECRET}' || n % 3, 'stays' from generate_series(1, 20) n;
  analyze ${table}`
const COLUMNS = '(id int, resolve_goal text, resolve_target_id text, kept text)'
const TABLE = `create table context_manifests ${COLUMNS}; ${filled('context_manifests')}`

async function newDatabase(sql: string) {
  const url = await scratchPostgres()
  await queryPostgres(url, sql)
  return url
}

test('no byte stays in any schema, partition, heir, index, TOAST table or statistic, and all else does', async () => {
  const url = await newDatabase(`
    create table context_manifests ${COLUMNS};
    alter table context_manifests alter resolve_goal set storage external, add check (resolve_goal <> '');
    create table heir (resolve_goal text) inherits (context_manifests); ${filled('heir')};
    create index by_both on context_manifests (kept, resolve_target_id);
    create index by_expression on context_manifests (upper(resolve_target_id));
    create index by_kept on context_manifests (kept);
    create statistics together (mcv) on resolve_target_id, kept from context_manifests;
    ${filled('context_manifests')};
    create schema "Other"; create table "Other"."Context_Manifests" (id int, "Resolve_Goal" text) partition by hash (id);
    create table part partition of "Other"."Context_Manifests" for values with (modulus 1, remainder 0);
    insert into part values (1, '${SECRET}')`)
  expect(await filesWithSecret(url)).toBeGreaterThanOrEqual(8)
  const { droppedWithThem, warnings } = await scrub(url)
  expect([await filesWithSecret(url), await isPending(url), warnings]).toEqual([0, false, []])
  expect(droppedWithThem).toEqual(expect.arrayContaining(['by_both', 'by_expression']))
  expect((await scrub(url)).droppedColumns).toEqual([])
  const left = "select count(*)::int, to_regclass('by_kept')::text as index from context_manifests where kept = 'stays'"
  expect(await queryPostgres(url, left)).toEqual([{ count: 40, index: 'by_kept' }])
})

test('bytes that a plain DROP COLUMN left are erased', async () => {
  const url = await newDatabase(`${TABLE}; alter table context_manifests drop resolve_goal, drop resolve_target_id`)
  expect(await filesWithSecret(url)).toBeGreaterThan(0)
  await scrub(url)
  expect(await filesWithSecret(url)).toBe(0)
})

test('it outlives an older transaction, which would keep the statistics', async () => {
  const url = await newDatabase(TABLE)
  const older = postgres(url, { max: 1 })
  await older.unsafe('begin isolation level repeatable read; select 1')
  const scrubbing = scrub(url)
  await expect.poll(() => isPending(url), { timeout: 10_000 }).toBe(true)
  expect(await filesWithSecret(url)).toBeGreaterThan(0)
  await older.end()
  await scrubbing
  expect(await filesWithSecret(url)).toBe(0)
})

test('a writer in another database of the cluster neither stops it nor keeps a byte', async () => {
  const [url, other] = [await newDatabase(TABLE), postgres(await scratchPostgres(), { max: 1 })]
  await other.unsafe('begin; create table unfinished ()')
  await scrub(url).finally(() => other.end())
  expect(await filesWithSecret(url)).toBe(0)
})

test('two runs at once both finish', async () => {
  const url = await newDatabase(TABLE)
  const reader = postgres(url, { max: 1 })
  await reader.unsafe('begin; lock context_manifests in access share mode')
  const runs = Promise.all([scrub(url), scrub(url)])
  const waiting = `select from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()
    and (wait_event_type = 'Lock' or query like '%advisory_lock%')`
  await expect.poll(() => queryPostgres(url, waiting), { timeout: 8000 }).toHaveLength(2)
  await reader.end()
  await runs
  expect([await filesWithSecret(url), await isPending(url)]).toEqual([0, false])
})

test('a view or a trigger on a raw column is refused by name, and nothing is dropped', async () => {
  const url = await newDatabase(`${TABLE}; create view targets as select resolve_target_id from context_manifests`)
  const refused = (message: RegExp) => ({ status: 3, stderr: expect.stringMatching(message) })
  expect(await tool('scrub', '--database', url)).toMatchObject(refused(/view targets/))
  await queryPostgres(
    url,
    `drop view targets;
    create function tidy() returns trigger language plpgsql as 'begin new.resolve_goal = null; return new; end';
    create trigger tidying before insert on context_manifests for each row execute function tidy()`,
  )
  expect(await tool('scrub', '--database', url)).toMatchObject(refused(/trigger tidying/))
  expect(await queryPostgres(url, 'select resolve_goal from context_manifests')).toHaveLength(20)
})

test("a stranger is told that it lacks the right, and the table's owner what it could not reach", async () => {
  const url = await newDatabase(TABLE)
  const { role, url: roleUrl } = await asNewRole(url)
  await expect(scrub(roleUrl)).rejects.toThrow(/lacks a right/)
  await queryPostgres(url, `alter table context_manifests owner to ${role}`)
  expect((await scrub(roleUrl)).warnings.join()).toMatch(/VACUUM FULL pg_catalog.pg_statistic;/)
})

test('after SIGKILL at any statement, the next start of a server finishes the job', async () => {
  const url = await scratchPostgres()
  await (await openStore(url)).close()
  const points = ['drop column', 'commit\0', 'vacuum full context', 'vacuum full pg_catalog', 'drop constraint']
  for (const point of points) {
    await queryPostgres(url, `delete from context_manifests; ${ADD_RAW_COLUMNS}`)
    expect(await filesWithSecret(url), point).toBeGreaterThan(0)
    const proxy = await startProxy(url, (chunk) => {
      if (!chunk.includes(point)) return undefined
      run.kill()
      return 'hold'
    })
    const run = startCommand('storage-migrate', ['scrub', '--database', proxy.url])
    expect((await run.ended).status, point).toBe(null)
    await (await openStore(url)).close()
    expect([await filesWithSecret(url), await isPending(url)], point).toEqual([0, false])
  }
  expect(await queryPostgres(url, 'select uid from context_manifests')).toEqual([{ uid: 'm' }])
}, 180_000)
