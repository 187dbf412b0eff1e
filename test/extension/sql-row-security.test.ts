import { beforeAll, describe, expect, test } from 'vitest'
import { readinessOf } from '../../src/extension/checks/readiness.js'
import { providersSchema } from '../../src/extension/config.js'
import { openOne } from './support/reading.js'
import { postgresWithRoles } from './support/worlds.js'

const modes = {
  actorSetting: { keys: { actorSetting: 'app.actor' }, me: "current_setting('app.actor')" },
  actorRole: { keys: { actorRole: true }, me: 'current_user' },
}

const doctor = (entry: any) =>
  readinessOf(
    providersSchema.parse({ p: entry }).p!,
    { name: 'p', baseDir: '.' },
    { actor: 'doctor', deadlineMs: 20_000 },
  )

describe.each(Object.entries(modes))('with %s', (mode, { keys, me }) => {
  let db: Awaited<ReturnType<typeof postgresWithRoles>>
  beforeAll(async () => {
    db = await postgresWithRoles()
    const guarded = (table: string, more = '') => `
      create table ${table} (id int, reader text, body text) ${more};
      alter table ${table} enable row level security; create policy own on ${table} using (reader = ${me});`
    const fill = (table: string) => `insert into ${table} values (1, '${db.reader}', 'secret');`
    const owner = mode === 'actorRole' ? db.reader : db.login
    await db.run(`
      create schema "Back Office"; grant usage on schema "Back Office" to public;
      ${['memos', 'tags', 'owned', 'forced', 'lapsed', 'later', 'opened', 'lent', 'wide', '"Back Office"."Pay"'].map((table) => guarded(table) + fill(table)).join('')}
      alter table owned owner to ${owner}; alter table forced owner to ${owner}, force row level security;
      alter table lapsed disable row level security;
      ${guarded('split', 'partition by range (id)')} create table split_low partition of split default; ${fill('split')}
      ${guarded('base')} create table heir () inherits (base); ${fill('heir')}
      create table trunk (id int, reader text, body text); ${guarded('twig')} alter table twig inherit trunk; ${fill('twig')}
      create table plain as table memos;
      create view leaky as table memos;
      create view "Back Office"."Leaky" as table "Back Office"."Pay";
      create view honest with (security_invoker = on) as table memos;
      create view over_leaky with (security_invoker) as table leaky;
      create view over_honest as table honest;
      create view checking as select * from memos where reader = ${me};
      create view showing as select *, ${me} as viewer from memos;
      create view lent_view as table lent; alter view lent_view owner to pg_monitor;
      create policy everything on wide to pg_monitor using (true);
      create view wide_view as table wide; alter view wide_view owner to pg_monitor;
      create materialized view frozen as table memos;
      create function me() returns text stable language sql as $$ select ${me}::text $$;
      create view checking_by_function as select * from memos where reader = me();
      create view showing_by_function as select *, me() as viewer from memos;
      create view flagged as select *, reader = ${me} as is_mine, reader = me() as allowed,
        exists (select from tags where reader = ${me}) as is_tagged,
        case when reader = ${me} then body end as masked from memos;
      create view flagged_inside as select * from (select *, reader = ${me} as is_mine from memos) m;
      create view checking_once as select * from memos where reader = (select me());
      create function all_memos() returns setof memos security definer language sql as 'select * from memos';
      create function atomic_memos() returns setof memos security definer language sql begin atomic select * from memos; end;
      create function my_memos() returns setof memos language sql as 'select * from memos';
      create function memos_of(who text) returns setof memos security definer language sql as 'select * from memos where reader = who';
      create function body_of(n int) returns text security definer language plpgsql as
        $$ begin return (select body from memos where id = n); end $$;
      create function built() returns setof memos security definer language plpgsql as
        $$ begin return query execute format('select * from %I', 'mem' || 'os'); end $$;
      create function is_listed(who text) returns bool security definer language sql as 'select who in (select reader from memos)';
      create table helped as table memos; alter table helped enable row level security;
      create policy listed on helped using (is_listed(${me}));
      grant select on all tables in schema public, "Back Office" to public`)
  })
  const entryOf = (from: string, text = 'body') => ({
    type: 'sql',
    database: db.url.href,
    query: `select id, ${text} as text from ${from} ${from.includes(' where ') ? 'and' : 'where'} id in (:ids)`,
    ...keys,
  })

  test.each([
    ['leaky', /a view reads.*security_invoker/],
    ['"Back Office" . "Leaky"', /a view reads/],
    ['over_leaky', /a view reads/],
    ['showing', /a view reads/],
    ['showing_by_function', /a view reads/],
    ['flagged', /a view reads/],
    ['flagged_inside', /a view reads/],
    ['(select *, reader = :actor as is_mine from leaky) s', /a view reads/],
    ['wide_view', /a view reads/],
    ['(select * from LEAKY) s', /a view reads/],
    ['leaky /* :actor */ join (select id from tags) t using (id)', /a view reads/],
    ['(select id from tags) t join (select 1) o on true, lateral (select body from leaky) l', /a view reads/],
    ['(leaky join (select id from checking) c using (id))', /a view reads/],
    ['owned', /owner.*FORCE ROW LEVEL SECURITY/],
    ['lapsed', /switched off.*ENABLE/],
    ['only split_low', /partition or child/],
    ['heir', /partition or child/],
    ['trunk', /partition or child/],
    ['frozen', /materialized view/],
    ['all_memos()', /SECURITY DEFINER/],
    ['atomic_memos()', /SECURITY DEFINER/],
    ['built()', /SECURITY DEFINER/],
    ['(select id, body_of(id) as body from tags) t', /SECURITY DEFINER/],
  ])('%s is refused with its cause', async (from, cause) => {
    const [reading] = await (await openOne(entryOf(from))).read(['1'], { actor: db.reader })
    expect(reading).toMatchObject({ code: 'provider_unavailable', detail: expect.stringMatching(cause) })
  })

  test.each([
    'memos',
    'forced',
    'split',
    'base',
    'helped',
    'honest',
    'over_honest',
    'lent_view',
    'checking',
    'checking_by_function',
    'checking_once',
    'flagged where is_mine',
    'flagged_inside f where f.is_mine',
    `leaky join (select ${me} as who) w on reader = who`,
    `leaky join (select ${me}) w(who) on reader = who`,
    'my_memos()',
    'memos_of(:actor)',
    'leaky where reader = :actor',
    `leaky where reader = ${me}`,
    'plain join (select id, 1 as leaky, 2 as owned from tags order by id, leaky) t using (id)',
  ])('%s tells actors apart', async (from) => {
    const { see } = await openOne(entryOf(from))
    expect(await see(['1'], { actor: db.reader })).toEqual(['secret'])
    expect(await see(['1'], { actor: db.stranger })).toEqual(['source_missing'])
    expect(await doctor(entryOf(from))).toMatchObject({ problems: [], warnings: [] })
  })

  test('a check in the column `allowed` counts', async () => {
    const { see } = await openOne(entryOf('leaky', `reader = ${me} as allowed, body`))
    expect(await see(['1'], { actor: db.reader })).toEqual(['secret'])
    expect(await see(['1'], { actor: db.stranger })).toEqual(['source_forbidden'])
  })

  test.each([
    ['select id, allowed, body as text from flagged', 'source_forbidden'],
    ['select * from (select id, is_mine as allowed, body as text from flagged) f', 'source_forbidden'],
    ['select id, masked as text from flagged', 'source_unreadable'],
  ])("a view's check in a column counts in %s", async (query, refusal) => {
    const { see } = await openOne({ ...entryOf(''), query: `${query} where id in (:ids)` })
    expect(await see(['1'], { actor: db.reader })).toEqual(['secret'])
    expect(await see(['1'], { actor: db.stranger })).toEqual([refusal])
  })

  test('a mask on one of several columns is enough for a table without policies, but does not replace one', async () => {
    const columns = `case when reader = ${me} then body end as body, 'a'`
    const see = async (from: string) => (await openOne(entryOf(from, columns))).see(['1'], { actor: db.stranger })
    expect(await see('plain')).toEqual(['{"body": null, "text": "a"}'])
    expect(await see('leaky')).toEqual(['provider_unavailable'])
  })

  test('row-level security that is switched off later is noticed at the next gate', async () => {
    const { see } = await openOne(entryOf('later'))
    expect(await see(['1'], { actor: db.reader })).toEqual(['secret'])
    await db.run('alter table later disable row level security')
    expect(await see(['1'], { actor: db.stranger, content: false })).toEqual(['provider_unavailable'])
  })

  test('a policy that lets every row through is a right of a role, but makes a setting useless', async () => {
    await db.run(`create policy all_rows on opened to ${db.login}, ${db.stranger} using (true)`)
    const seen = await (await openOne(entryOf('opened'))).see(['1'], { actor: db.stranger })
    expect(seen).toEqual([mode === 'actorRole' ? 'secret' : 'provider_unavailable'])
  })

  test('doctor names the view and the fix, even without a role of its own', async () => {
    const { problems } = await doctor(entryOf('leaky'))
    expect(problems).toEqual([expect.stringContaining('alter view leaky set (security_invoker = true)')])
  })

  test('a table without policies is left to its grants, which only a role can have', async () => {
    await db.run(`revoke all on plain from public; grant select on plain to ${db.reader}, ${db.login}`)
    const { see } = await openOne(entryOf('plain'))
    const seen = [...(await see(['1'], { actor: db.reader })), ...(await see(['1'], { actor: db.stranger }))]
    await db.run('grant select on plain to public')
    expect(seen).toEqual(mode === 'actorRole' ? ['secret', 'source_forbidden'] : Array(2).fill('provider_unavailable'))
  })
})

test('a role that may not log in is an actor, unless requireLogin is set', async () => {
  const { url, run, reader } = await postgresWithRoles()
  const entry = { type: 'sql', database: url.href, query: 'select 1 as id where 1 in (:ids)', actorRole: true }
  const [lenient, strict] = [await openOne(entry), await openOne({ ...entry, requireLogin: true })]
  const states = {
    nologin: 'source_forbidden',
    login: 'ok',
    "valid until '2001-01-01'": 'source_forbidden',
    "valid until 'infinity'": 'ok',
    'connection limit 0': 'source_forbidden',
  }
  for (const [state, expected] of Object.entries(states)) {
    await run(`alter role ${reader} ${state}`)
    expect(await lenient.see(['1'], { actor: reader, content: false })).toEqual(['ok'])
    expect(await strict.see(['1'], { actor: reader, content: false }), state).toEqual([expected])
  }
  await expect(openOne({ ...entry, actorRole: false, requireLogin: true })).rejects.toThrow('needs actorRole')
})
