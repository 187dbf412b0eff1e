import { join } from 'node:path'
import { beforeAll, describe, expect, test, vi } from 'vitest'
import { connectSqlite } from '../../src/sqlite/driver.js'
import { scratchDir } from '../support/scratch.js'
import { openOne } from './support/reading.js'
import { postgresWithRoles } from './support/worlds.js'

const TABLE = `create table notes (id integer primary key, title text, body text);
               insert into notes values (7, 'It''s', 'seven'), (8, 'Empty', null);`

describe.each(['sqlite', 'postgres'])('on %s', (kind) => {
  let database: string
  beforeAll(async () => {
    if (kind === 'sqlite') {
      database = join(scratchDir(), 'notes.db')
      connectSqlite(database).exec(TABLE).close()
    } else {
      const { admin, run } = await postgresWithRoles()
      await run(TABLE)
      database = admin
    }
  })
  const open = (query: string) => openOne({ type: 'sql', database, query })

  test('ids are values, in the spelling that the database returns', async () => {
    const { see } = await open('select id, body as text from notes where id in (:ids);')
    const strange = ['007', '7) or 1=1 --', '99999999999999999999', ':actor', '$1']
    expect(await see(['7', '8', ...strange])).toEqual([
      'seven',
      'source_unreadable',
      ...strange.map(() => 'source_missing'),
    ])
  })

  test('a row of several columns is JSON, without those that describe it', async () => {
    const { read } = await open(`select id, title, body, id * 2 as revision, ':ids?' as "a :actor" -- it's :ids
                                 from notes where id in (:ids) and :project = 'default' -- done`)
    const [{ content }] = await read(['7'])
    expect(JSON.parse(content.bytes)).toEqual({ title: "It's", body: 'seven', 'a :actor': ':ids?' })
    expect(content.revision).toBe('14')
  })

  test('`allowed` must be true, so NULL forbids', async () => {
    const { see } = await open('select id, title as text, length(body) > 0 as allowed from notes where id in (:ids)')
    expect(await see(['7', '8'])).toEqual(["It's", 'source_forbidden'])
  })

  test('the names of columns may be written in capitals', async () => {
    const { see } = await open(
      "SELECT id AS ID, title AS Text, :actor = 'alice' AS Allowed FROM notes WHERE id IN (:ids)",
    )
    expect([await see(['7']), await see(['7'], { actor: 'bob' })]).toEqual([["It's"], ['source_forbidden']])
  })

  test.each([
    ['select notes.id, notes.body as text from notes, notes other where notes.id in (:ids)', 'provider_invalid'],
    ['select body as text from notes where id in (:ids)', 'provider_invalid'],
    ['select id from absent where id in (:ids)', 'provider_unavailable'],
    ['delete from notes where id in (:ids) returning id, body', 'provider_unavailable'],
  ])('%s is %s', async (query, code) => {
    expect(await (await open(query)).see(['7'])).toEqual([code])
    expect(await (await open('select id, body as text from notes where id in (:ids)')).see(['7'])).toEqual(['seven'])
  })

  test('a query without end is stopped, and the provider recovers', async () => {
    const { see } = await open(`
      with recursive up(n) as (select 1 union all select n + 1 from up where :actor = 'bob')
      select id, cast((select max(n) from up) as text) as text from notes where id in (:ids)`)
    expect(await see(['7'])).toEqual(['1'])
    expect(await see(['7'], { actor: 'bob', signal: AbortSignal.timeout(200) })).toEqual(['deadline_exceeded'])
    await vi.waitFor(async () => expect(await see(['7'])).toEqual(['1']), 20_000)
  })
})

test.each(['host=db password=SECRET', 'user:SECRET@db/notes'])('%s is not taken for a path', async (database) => {
  const opened = openOne({ type: 'sql', database, query: 'select * from notes where id in (:ids)' })
  await expect(opened).rejects.toThrow('must be a postgres:// URL')
})

describe('on Postgres', () => {
  let db: Awaited<ReturnType<typeof postgresWithRoles>>
  beforeAll(async () => {
    db = await postgresWithRoles()
    await db.run(`${TABLE} create sequence counter; grant all on counter to public;
                  alter table notes enable row level security; grant select on notes to ${db.reader}, ${db.login};
                  create policy own on notes to ${db.reader} using (id = 7);
                  create policy every on notes to ${db.login} using (true)`)
  })
  const open = (query: string, more = {}) => openOne({ type: 'sql', database: db.url.href, query, ...more })

  test("with actorRole, row-level security decides, and no actor becomes the gateway's own role", async () => {
    const { see } = await open('select id, title as text from notes where id in (:ids)', { actorRole: true })
    const superuser = new URL(db.admin).username
    const strangers = [db.stranger, 'none', 'absent', superuser, `${db.reader}"; reset role; --`]
    for (let round = 0; round < 3; round++) {
      expect(await see(['7', '8'], { actor: db.reader })).toEqual(["It's", 'source_missing'])
      for (const actor of strangers) expect(await see(['7'], { actor })).toEqual(['source_forbidden'])
    }
  })

  test("with actorRole, no actor becomes one of Postgres's own roles", async () => {
    const { see } = await open('select 7 as id from pg_authid where 7 in (:ids) limit 1', {
      database: db.admin,
      actorRole: true,
    })
    expect(await see(['7'], { actor: 'pg_read_all_data' })).toEqual(['source_forbidden'])
  })

  test('a connection keeps nothing, not even what the query set for its session', async () => {
    const { see } =
      await open(`select id, coalesce(current_setting('app.kept', true), '') as before, pg_backend_pid() as pid,
                                set_config('app.kept', :actor, false) as after from notes where id in (:ids)`)
    const [first] = await see(['7'])
    expect(JSON.parse(first)).toMatchObject({ before: '', after: 'alice' })
    expect(await see(['7'])).toEqual([first])
  })

  test('actorSetting refuses a role that row-level security does not bind', async () => {
    const { see } = await open('select * from notes where id in (:ids)', {
      database: db.admin,
      actorSetting: 'app.actor',
    })
    expect(await see(['7'])).toEqual(['provider_unavailable'])
  })

  test('a function that writes fails', async () => {
    const { see } = await open("select id, nextval('counter') from notes where id in (:ids)")
    expect(await see(['7'])).toEqual(['provider_unavailable'])
  })

  test("a row's text does not depend on the session's time zone or styles", async () => {
    const query = `select id, timestamptz '2024-01-02 03:04:05.678901+00' as at, date '2024-01-02'::text as day,
                   interval '1 day' as span, 0.1::float8 + 0.2 as sum, '\\xff'::bytea as raw from notes where id in (:ids)`
    const [before] = await (await open(query)).see(['7'])
    expect(JSON.parse(before).at).toBe('2024-01-02T03:04:05.678901+00:00')
    const odd = [
      "timezone = 'Asia/Tokyo'",
      'datestyle = German',
      'intervalstyle = sql_standard',
      'extra_float_digits = -3',
    ]
    for (const setting of [...odd, "bytea_output = 'escape'"]) await db.run(`alter role ${db.login} set ${setting}`)
    expect(await (await open(query)).see(['7'])).toEqual([before])
  })

  test('an abort cancels the query, long before its own timeout would', async () => {
    const { see } = await open('select id, pg_sleep(60)::text as text from notes where id in (:ids)')
    const sleepers = `select 1 from pg_stat_activity where usename = '${db.login}' and wait_event = 'PgSleep'`
    const controller = new AbortController()
    const seen = see(['7'], { signal: controller.signal })
    await vi.waitFor(async () => expect(await db.run(sleepers)).toHaveLength(1), 2000)
    controller.abort()
    expect(await seen).toEqual(['deadline_exceeded'])
    await vi.waitFor(async () => expect(await db.run(sleepers)).toHaveLength(0), 2000)
  })
})
