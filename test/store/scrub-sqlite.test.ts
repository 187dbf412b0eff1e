import { once } from 'node:events'
import { copyFileSync, watch } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { connectSqlite } from '../../src/sqlite/driver.js'
import { openStore } from '../../src/store/open.js'
import { PENDING_MARKER } from '../../src/store/scrub/raw-columns.js'
import { scrub } from '../../src/store/scrub/scrub.js'
import { ADD_RAW_COLUMNS, filesBeside, newSource, onSqlite, SECRET, sqliteHolds, tool } from '../migrate/support.js'
import { startCommand } from '../support/gateway.js'
import { scratchDir } from '../support/scratch.js'

const LIST = "select name from sqlite_schema where name not like 'sqlite%' order by 1"
const all = (file: string, sql: string) => onSqlite(file, (db) => db.prepare(sql).pluck().all())

function newDatabase(more = '', { rows = 200, journal = 'wal' } = {}) {
  const file = join(scratchDir(), 'other.db')
  onSqlite(
    file,
    `pragma journal_mode = ${journal};
    create table Context_Manifests (id integer primary key, "Resolve_Goal" text not null, kept text, resolve_target_id);
    with recursive numbers (n) as (select 1 union all select n + 1 from numbers where n < ${rows})
    insert into context_manifests select n, hex(zeroblob(n % 200 * 20)) || '${SECRET}', 'stays', '${SECRET}' || n from numbers;
    delete from context_manifests where id % 2 = 0; ${more}`,
  )
  expect(sqliteHolds(file, SECRET)).toBe(true)
  return file
}

test.each(['wal', 'delete', 'persist'])('with journal %s, no byte stays, and all else does', async (journal) => {
  const file = newDatabase(
    `create index both_kinds on context_manifests (kept, resolve_goal);
    create index of_expression on context_manifests (upper([resolve_target_id]));
    create index of_some on context_manifests (kept) where resolve_goal <> '';
    create index not_resolve_goal on context_manifests (kept) where kept <> 'resolve_goal';
    create view every_column as select * from context_manifests;
    create trigger frozen before update on context_manifests begin select raise(abort, 'no'); end;
    create table loose (resolve_goal); insert into loose (rowid, resolve_goal) values (7, 'mine');
    analyze; pragma user_version = 5`,
    { journal },
  )
  expect((await scrub(file)).droppedWithThem.sort()).toEqual(['both_kinds', 'of_expression', 'of_some'])
  expect(sqliteHolds(file, SECRET)).toBe(false)
  expect((await scrub(file)).droppedColumns).toEqual([])
  expect(all(file, LIST)).toEqual(['Context_Manifests', 'every_column', 'frozen', 'loose', 'not_resolve_goal'])
  expect(all(file, "select count(*) from every_column where kept = 'stays'")).toEqual([100])
  expect([all(file, 'select rowid from loose'), all(file, 'pragma user_version')]).toEqual([[7], [5]])
})

test('constraints on a raw column go with it; the rows, the other rules and what points at the table stay', async () => {
  const file = join(scratchDir(), 'other.db')
  onSqlite(
    file,
    `create table "context_manifests" ( -- (not, a definition
      id integer primary key autoincrement, resolve_goal text not null unique default 'a,)''', "a,b" text unique,
      /* ) */ [resolve_target_id] text, twice int as (id * 2),
      constraint paired check (resolve_goal <> resolve_target_id), unique (id, resolve_target_id) check (id < 99)
    ) strict;
    insert into context_manifests values (3, '${SECRET}', 'stays', 'x${SECRET}'), (8, '', '', 'x');
    delete from context_manifests where id = 8;
    create table child (id references context_manifests on delete cascade); insert into child values (3);
    create index by_twice on context_manifests (twice); create view kept as select "a,b" from context_manifests;
    create trigger adopt after insert on context_manifests begin insert into child values (new.id); end`,
  )
  const names = all(file, LIST)
  expect(sqliteHolds(file, SECRET)).toBe(true)
  await scrub(file)
  expect([sqliteHolds(file, SECRET), all(file, LIST)]).toEqual([false, names])
  onSqlite(file, "insert into context_manifests values (null, 'new')")
  expect([all(file, 'select id from child'), all(file, 'select * from kept order by 1')]).toEqual([
    [3, 9],
    ['new', 'stays'],
  ])
  expect(() => onSqlite(file, "insert into context_manifests values (null, 'stays')")).toThrow(/UNIQUE/)
  expect(() => onSqlite(file, "insert into context_manifests values (100, 'far')")).toThrow(/CHECK/)
})

test('bytes that a plain DROP COLUMN left are erased', async () => {
  const file = newDatabase(
    'alter table context_manifests drop resolve_goal; alter table context_manifests drop resolve_target_id',
  )
  await scrub(file)
  expect(sqliteHolds(file, SECRET)).toBe(false)
})

test.each([
  ['create view goals as select resolve_goal from context_manifests', /used by view goals/],
  ['create trigger log after insert on context_manifests begin select new.resolve_target_id; end', /trigger log/],
  ['alter table context_manifests add shout as (upper(resolve_goal))', /can't drop Resolve_Goal/],
  [
    `drop table context_manifests; create table context_manifests (resolve_goal primary key, a default '${SECRET}')`,
    /primary key/,
  ],
  ['alter table context_manifests rename to other', /no table context_manifests/],
])('after "%s" it refuses, and changes nothing', async (sql, message) => {
  const file = newDatabase(sql)
  const files = filesBeside(file)
  expect(await tool('scrub', '--database', file)).toMatchObject({ status: 3, stderr: expect.stringMatching(message) })
  expect(filesBeside(file)).toEqual(files)
})

test('a reader that holds the log fails the scrub, and the next start finishes it', async () => {
  const file = newSource({ sql: ADD_RAW_COLUMNS })
  const reader = connectSqlite(file)
  reader.exec('begin; select * from runs')
  const failed = expect.stringMatching(/open transaction/)
  expect(await tool('scrub', '--database', file)).toMatchObject({ status: 1, stderr: failed })
  reader.exec('commit')
  expect(reader.prepare(LIST).pluck().all()).toContain(PENDING_MARKER)
  const store = await openStore(file)
  expect(reader.prepare(LIST).pluck().all()).not.toContain(PENDING_MARKER)
  expect(sqliteHolds(file, SECRET)).toBe(false)
  reader.close()
  await store.close()
})

test('opening scrubs a store, but neither a newer one nor one that is only looked at', async () => {
  const newer = newSource({ sql: `${ADD_RAW_COLUMNS}; insert into schema_migrations values (999)` })
  const files = filesBeside(newer)
  await expect(openStore(newer)).rejects.toThrow(/newer/)
  expect(filesBeside(newer)).toEqual(expect.arrayContaining(files))
  const file = newSource({ sql: ADD_RAW_COLUMNS })
  for (const asItIs of [true, false]) {
    await (await openStore(file, { asItIs })).close()
    expect(sqliteHolds(file, SECRET)).toBe(asItIs)
  }
})

test.each(['wal', 'delete'])(
  'with journal %s, the run after a SIGKILL finishes the job',
  async (journal) => {
    const ballast = 'create table ballast as select id, randomblob(2000) from context_manifests'
    const original = newDatabase(ballast, { rows: 4000, journal })
    let kills = 0
    // From the first write on, ever later, until a run gets to its end.
    for (let delayMs = 0, hasEnded = false; !hasEnded; delayMs = delayMs * 1.6 + 10) {
      const file = join(scratchDir(), 'copy.db')
      copyFileSync(original, file)
      const run = startCommand('storage-migrate', ['scrub', '--database', file])
      const watcher = watch(dirname(file))
      await Promise.race([once(watcher, 'change'), run.ended])
      watcher.close()
      await sleep(delayMs)
      hasEnded = (await run.kill()).status !== null
      if (!hasEnded) kills++
      await scrub(file)
      expect(sqliteHolds(file, SECRET)).toBe(false)
      expect(all(file, 'select count(*) from context_manifests natural join ballast')).toEqual([2000])
      expect([all(file, LIST), all(file, 'pragma quick_check')]).toEqual([['Context_Manifests', 'ballast'], ['ok']])
    }
    expect(kills).toBeGreaterThan(1)
  },
  180_000,
)

test("the planner's samples of a unique raw column are erased", async () => {
  const file = join(scratchDir(), 'other.db')
  onSqlite(
    file,
    `create table Context_Manifests (id integer primary key, resolve_goal text unique);
    insert into context_manifests values (1, '${SECRET}-1'), (2, '${SECRET}-2'); analyze`,
  )
  expect(all(file, 'select cast(sample as text) from sqlite_stat4').join()).toContain(SECRET)
  await scrub(file)
  expect(sqliteHolds(file, SECRET)).toBe(false)
})
