import { once } from 'node:events'
import { type AddressInfo, connect, createServer } from 'node:net'
import postgres from 'postgres'
import { expect, test } from 'vitest'
import { openStore } from '../../src/store/open.js'
import { openOne } from '../extension/support/reading.js'
import { postgresWithRoles } from '../extension/support/worlds.js'
import { ADD_RAW_COLUMNS, migrate, newSource, tool, verify } from '../migrate/support.js'
import { runCommand, startGateway } from '../support/gateway.js'
import { freePort } from '../support/postgres-server.mjs'
import { describeWith, serverDir, startServer } from '../support/programs.js'
import { newProject, outcome, source, success } from '../support/project.js'
import { atEnd, queryPostgres, scratchPostgres } from '../support/scratch.js'
import { startWiki } from '../support/wiki.js'

/** The URL of the same database and role, through a PgBouncer with its default settings but for these. */
async function behindPgBouncer(direct: string, settings: Record<string, string | number>) {
  const [url, port] = [new URL(direct), await freePort()]
  const all = { listen_addr: '127.0.0.1', listen_port: port, auth_type: 'any', unix_socket_dir: '', ...settings }
  const password = url.password && `password=${url.password}`
  const ini = `[databases]\n* = host=${url.hostname} port=${url.port} user=${url.username} ${password}\n[pgbouncer]\n`
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}\n`)
  await startServer('pgbouncer', ['bouncer.ini'], serverDir({ 'bouncer.ini': ini + lines.join('') }), port)
  url.host = `127.0.0.1:${port}`
  return url.href
}

/** Settings, prepared statements and locks that a session has been left with. */
const LEFTOVERS = `select name from pg_settings where source = 'session' and name not in ('application_name', 'client_encoding')
  union all select name from pg_prepared_statements
  union all select 'lock' from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()`

for (const mode of ['session', 'transaction']) {
  describeWith(['pgbouncer'], `behind PgBouncer in ${mode} mode`, () => {
    // In transaction mode, fewer servers than clients and handed out in turn, so that sessions do change hands.
    const pool = { pool_mode: mode, default_pool_size: mode === 'session' ? 30 : 3, server_round_robin: 1 }

    test('two replicas share a store, decide rightly, and leave nothing in a session', async () => {
      const wiki = await startWiki()
      const database = await behindPgBouncer(await scratchPostgres(), pool)
      const setup = { database, providers: { wiki: wiki.entry } }
      const gateway = await startGateway(setup)
      const replicas = [gateway, await startGateway({ ...setup, dir: gateway.dir })]
      const story = async (index: number) => {
        const project = await newProject(replicas[index % 2]!, wiki)
        const run = await project.newRun()
        const steps = [await run.step('one', ['a']), await run.step("it's é", ['b']), await run.step('three', ['c'])]
        project.gateway = replicas[(index + 1) % 2]!
        project.shelf.put('a', 'changed')
        success(await project.post('/revocations', { source: source('b') }))
        return (await Promise.all(steps.map((step) => run.gate([step])))).map(outcome)
      }
      for (const outcomes of await Promise.all(Array.from({ length: 8 }, (_, index) => story(index))))
        expect(outcomes).toEqual([['source_changed a'], ['source_revoked b'], 'allow'])
      await Promise.all(replicas.map(({ stop }) => stop()))
      expect(await runCommand('source-recheck', ['audit', '--config', gateway.config])).toMatchObject({ status: 0 })
      for (let turn = 0; turn < 3; turn++) expect(await queryPostgres(database, LEFTOVERS)).toEqual([])
    })

    test('migrate and verify work, and a scrub works only with a session of its own', async () => {
      const [file, direct] = [newSource({ runs: 500 }), await scratchPostgres()]
      const target = await behindPgBouncer(direct, pool)
      expect(await migrate(file, target)).toMatchObject({ status: 0 })
      expect(await verify(file, target)).toMatchObject({ status: 0 })
      await queryPostgres(direct, ADD_RAW_COLUMNS.split('insert')[0]!)
      const refused = { status: 3, stderr: expect.stringContaining('a pooler in transaction mode') }
      expect(await tool('scrub', '--database', target)).toMatchObject(mode === 'session' ? { status: 0 } : refused)
      for (let turn = 0; turn < 3; turn++) expect(await queryPostgres(target, LEFTOVERS)).toEqual([])
    })

    test("the sql provider's actor reaches no other client, even if the query sets it for the session", async () => {
      const world = await postgresWithRoles()
      const { login, reader, stranger } = world
      await world.run(`create table notes as select 'a' as id, 'secret' as body;
        grant select on notes to public; alter table notes enable row level security;
        create policy own on notes using (current_user = '${reader}' and current_setting('app.actor') = '${reader}')`)
      const database = await behindPgBouncer(world.url, {
        ...pool,
        ...(mode !== 'session' && { default_pool_size: 1 }),
      })
      const query = `select id, body as text, set_config('app.kept', :actor, false) <> '' as allowed
        from notes where id in (:ids)`
      const { see } = await openOne({ type: 'sql', database, query, actorRole: true, actorSetting: 'app.actor' })
      const neighbour = postgres(database, { max: 1, prepare: false })
      atEnd(() => neighbour.end())
      const look = async () => [
        ...(await neighbour`select current_user::text as role,
          concat(current_setting('app.actor', true), current_setting('app.kept', true)) as actor`),
        ...(await neighbour.unsafe(LEFTOVERS)),
      ]
      for (let round = 0; round < 10; round++) {
        const abandoned = see(['a'], { actor: reader, signal: AbortSignal.timeout(round * 3) })
        const seen = await Promise.all([see(['a'], { actor: reader }), look(), see(['a'], { actor: stranger })])
        await abandoned
        expect([...seen, await look()]).toEqual([
          ['secret'],
          [{ role: login, actor: '' }],
          ['source_missing'],
          [{ role: login, actor: '' }],
        ])
      }
    })
  })
}

describeWith(['pgbouncer'], 'PgBouncer', () => {
  test('outlives a query of the store that times out, and the store goes on', async () => {
    const direct = await scratchPostgres()
    const store = await openStore(await behindPgBouncer(direct, { pool_mode: 'transaction' }))
    const blocker = postgres(direct, { max: 1 })
    atEnd(() => Promise.all([store.close(), blocker.end()]))
    const read = () => store.reader.query('select id from projects where id = $1', ['default'])
    await blocker.unsafe('begin; lock table projects')
    await expect(read()).rejects.toMatchObject({ name: 'StoreError', kind: 'unavailable' })
    await blocker.unsafe('rollback')
    expect([...(await read())]).toEqual([{ id: 'default' }])
  })

  test('costs a query of the store no second round trip', async () => {
    const url = new URL(
      await behindPgBouncer(`${await scratchPostgres()}?sslmode=disable`, { pool_mode: 'transaction' }),
    )
    const [port, sent] = [Number(url.port), [] as Buffer[]]
    const tap = createServer((near) => {
      const far = connect(port, '127.0.0.1').on('error', () => {})
      near.on('data', (chunk) => sent.push(chunk)).on('error', () => {})
      near.pipe(far).pipe(near)
    })
    await once(tap.listen(0, '127.0.0.1'), 'listening')
    url.port = String((tap.address() as AddressInfo).port)
    const store = await openStore(url.href)
    atEnd(() => store.close().then(() => tap.close()))
    const read = (id: string) => store.reader.query('select id from projects where id = $1 limit $2', [id, 1])
    await read('other')
    sent.length = 0
    expect([...(await read('default'))]).toEqual([{ id: 'default' }])
    expect(sent).toHaveLength(1)
  })

  test('in statement mode is named as the cause by the store and by migrate', async () => {
    const database = await behindPgBouncer(await scratchPostgres(), { pool_mode: 'statement' })
    await expect(startGateway({ database })).rejects.toThrow('statement pooling mode')
    expect((await migrate(newSource(), database)).stderr).toContain('statement pooling mode')
  })
})
