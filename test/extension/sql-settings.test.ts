import { createHash } from 'node:crypto'
import { beforeAll, describe, expect, test } from 'vitest'
import { openOne } from './support/reading.js'
import { postgresWithRoles } from './support/worlds.js'

/** Row 1's right ended a minute ago in that zone, row 2's ends in an hour, and row 3's never. */
async function passesIn(zone: string) {
  const db = await postgresWithRoles()
  await db.run(`
    create table passes (id int, until timestamp, body text default 'secret', at timestamptz default '2024-01-31 20:30+00');
    insert into passes values (1, now() at time zone '${zone}' - interval '1 minute'),
                              (2, now() at time zone '${zone}' + interval '1 hour'), (3, 'infinity');
    create table unguarded as table passes; grant select on passes, unguarded to public;
    alter table passes enable row level security; create policy valid on passes using (until > now())`)
  const open = (query: string, more = {}) => openOne({ type: 'sql', database: db.url.href, query, ...more })
  return { ...db, open }
}

describe.each(['Asia/Tokyo', 'America/Los_Angeles'])('in a database on %s time', (zone) => {
  let db: Awaited<ReturnType<typeof passesIn>>
  beforeAll(async () => {
    db = await passesIn(zone)
    await db.run(`alter database ${db.url.pathname.slice(1)} set timezone = '${zone}'`)
  })
  const see = async (query: string, options = {}) => (await db.open(query)).see(['1', '2', '3'], options)

  test('a policy follows that zone', async () => {
    const query = 'select id, body as text from passes where id in (:ids)'
    expect(await see(query)).toEqual(['source_missing', 'secret', 'secret'])
    expect(await see(query, { content: false })).toEqual(['source_missing', 'ok', 'ok'])
  })

  test.each([
    ['until > now() as allowed, body', 'source_forbidden'],
    ['case when until > now() then body end', 'source_unreadable'],
    ["case when until > now() then body else '***' end", '***'],
    ["(select coalesce(max(body), 'none') from passes where id = u.id)", 'none'],
  ])('so does %s', async (columns, ended) => {
    expect(await see(`select id, ${columns} as text from unguarded u where id in (:ids)`)).toEqual([
      ended,
      'secret',
      'secret',
    ])
  })

  test.each([
    ['at', '2024-01-31T20:30:00+00:00'],
    ["'Due ' || at", 'Due 2024-01-31 20:30:00+00'],
    ['at::date', '2024-01-31'],
    ["to_char(at, 'Dy, DD Mon YYYY HH12:MI AM TZ')", 'Wed, 31 Jan 2024 08:30 PM UTC'],
    ['extract(hour from at)', '20'],
    ["interval '1 day'::text", 'P1D'],
  ])('the text of %s stays in UTC and in the fixed styles', async (column, text) => {
    expect(await see(`select id, ${column} as text from passes where id in (:ids)`)).toEqual([
      'source_missing',
      text,
      text,
    ])
  })

  test("of a row's versions, the one that is current in that zone is read", async () => {
    const query = `select distinct on (1) 2 as id, id || ' seats' as text from passes where 2 in (:ids) order by 1, until`
    expect((await see(query))[1]).toBe('2 seats')
  })

  test('a revision that hashes a time still accepts its value in UTC', async () => {
    const query = 'select id, md5(at::text) as revision, body as text from passes where id in (:ids)'
    const [{ content }] = await (await db.open(query)).read(['3'])
    expect(content.formerRevision).toBe(createHash('md5').update('2024-01-31 20:30:00+00').digest('hex'))
  })

  test('a revision, and a time that an aggregate formats, stay in UTC', async () => {
    const query =
      "select id, max(at)::text as revision, string_agg(at::text, '') as text from passes where id in (:ids) group by id"
    const [, { content }] = await (await db.open(query)).read(['1', '3'])
    expect([content.revision, String(content.bytes)]).toEqual(Array(2).fill('2024-01-31 20:30:00+00'))
  })
})

test("with actorRole, the actor's own zone comes before that of the role that connects", async () => {
  const { open, run, login, reader, stranger } = await passesIn('Asia/Tokyo')
  await run(`alter role ${login} set timezone = 'Pacific/Kiritimati'; alter role ${reader} set timezone = 'Asia/Tokyo'`)
  const { see } = await open('select id, body as text from passes where id in (:ids)', { actorRole: true })
  expect(await see(['1', '2'], { actor: reader })).toEqual(['source_missing', 'secret'])
  expect(await see(['2', '3'], { actor: stranger })).toEqual(['source_missing', 'secret'])
})

test("a condition parses dates in the database's own style", async () => {
  const { open, run, login } = await passesIn('UTC')
  await run(`alter role ${login} set datestyle = 'SQL, DMY'; update unguarded set body = '31/12/' || 1000 * id + 1`)
  const { see } = await open(
    'select id, body::date > current_date as allowed, at as text from unguarded where id in (:ids)',
  )
  expect(await see(['1', '3'])).toEqual(['source_forbidden', '2024-01-31T20:30:00+00:00'])
})
