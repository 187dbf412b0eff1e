import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { connect, createServer, type Socket } from 'node:net'
import { join } from 'node:path'
import { beforeAll, expect, test, vi } from 'vitest'
import { openStore } from '../../src/store/open.js'
import { openOne } from '../extension/support/reading.js'
import { migrate, newSource, verify } from '../migrate/support.js'
import { startGateway } from '../support/gateway.js'
import { freePort } from '../support/postgres-server.mjs'
import { describeWith } from '../support/programs.js'
import { newProject, outcome, source, success } from '../support/project.js'
import { atEnd, queryPostgres } from '../support/scratch.js'
import { startWiki } from '../support/wiki.js'
import { startCluster } from './support.js'

const urlOf = (hosts: { host: string }[], rest = 'postgres') =>
  `postgres://postgres@${hosts.map(({ host }) => host)}/${rest}`

/** A provider whose one source is the port of the server that it reads from. */
async function portReader(database: string) {
  const query = "select id, current_setting('port') as text from (select 'a' as id) one where id in (:ids)"
  const { see } = await openOne({ type: 'sql', database, query })
  return async (options?: object) => (await see(['a'], options))[0]
}

describeWith(['initdb', 'pg_basebackup'], 'a primary and its standby', () => {
  let first: Awaited<ReturnType<typeof startCluster>>
  let second: typeof first

  async function caughtUp() {
    const [{ lsn }] = await queryPostgres(first.url, 'select pg_current_wal_lsn()::text as lsn')
    const replayed = () => queryPostgres(second.url, `select where pg_last_wal_replay_lsn() >= '${lsn}'`)
    await vi.waitFor(async () => expect(await replayed()).toHaveLength(1), 20_000)
  }

  async function setReadOnly({ url }: typeof first, value: string) {
    await queryPostgres(url, `alter system set default_transaction_read_only = ${value}`)
    await queryPostgres(url, 'select pg_reload_conf()')
    const shown = async () => (await queryPostgres(url, 'show transaction_read_only'))[0].transaction_read_only
    await vi.waitFor(async () => expect(await shown()).toBe(value), 20_000)
  }

  beforeAll(async () => {
    first = await startCluster()
    await queryPostgres(first.url, 'create database target')
    second = await startCluster({ standbyOf: first.port })
  })

  test('the provider takes the first host that meets target_session_attrs', async () => {
    const down = { host: `127.0.0.1:${await freePort()}` }
    for (const [target, hosts, expected] of [
      ['', [down, second, first], second],
      ['any', [second, first], second],
      ['read-write', [second, first], first],
      ['primary', [second, first], first],
      ['read-only', [first, second], second],
      ['standby', [first, second], second],
      ['prefer-standby', [first, second], second],
      ['prefer-standby', [down, first], first],
      ['read-write', [second], undefined],
    ] as const) {
      const read = await portReader(urlOf([...hosts], `postgres?target_session_attrs=${target}`))
      expect(await read(), target).toBe(String(expected?.port ?? 'provider_unavailable'))
    }
  })

  test('migrate finds the primary, and what only looks may use a standby', async () => {
    const [file, standby] = [newSource(), urlOf([second], 'target')]
    expect(await migrate(file, standby)).toMatchObject({ status: 1, stderr: expect.stringContaining('is read-only') })
    expect(await migrate(file, urlOf([second, first], 'target'))).toMatchObject({ status: 0 })
    await caughtUp()
    expect(await verify(file, standby)).toMatchObject({ status: 0 })
    await (await openStore(standby, { asItIs: true })).close()
    await expect(openStore(standby)).rejects.toThrow('every host that answers is read-only')
  })

  test('the provider leaves a host that falls silent, though each of its callers gives up first', async () => {
    const sockets: Socket[] = []
    let isSilent = false
    const link = createServer((near) => {
      sockets.push(near.on('error', () => {}))
      if (!isSilent) near.pipe(connect(second.port, '127.0.0.1').on('error', () => {})).pipe(near)
    })
    await once(link.listen(0, '127.0.0.1'), 'listening')
    const cut = () => sockets.splice(0).map((socket) => socket.destroy())
    atEnd(() => link.close() && cut())
    const read = await portReader(urlOf([{ host: `127.0.0.1:${(link.address() as any).port}` }, first]))
    expect(await read()).toBe(String(second.port))
    isSilent = true
    cut()
    const hurried = () => read({ signal: AbortSignal.timeout(300) })
    await vi.waitFor(async () => expect(await hurried()).toBe(String(first.port)), { timeout: 40_000, interval: 500 })
  })

  test('the store follows the primary through two failovers, and never allows by what a former one holds', async () => {
    const wiki = await startWiki()
    const setup = { database: urlOf([second, first]), providers: { wiki: wiki.entry } }
    const gateway = await startGateway(setup)
    const project = await newProject(gateway, wiki)
    const run = await project.newRun()
    const [kept, revoked] = [await run.step('kept', ['a']), await run.step('revoked', ['b'])]
    const readPrimary = await portReader(urlOf([first, second], 'postgres?target_session_attrs=primary'))
    expect(await readPrimary()).toBe(String(first.port))

    // The first is demoted with its connections open, and misses a revocation.
    await setReadOnly(first, 'on')
    await caughtUp()
    await second.control('promote')
    const other = await startGateway({ ...setup, dir: gateway.dir })
    success(await other.call('POST', `${project.path}/revocations`, { source: source('b') }))
    await other.stop()
    expect([['store_unavailable'], ['source_revoked b']]).toContainEqual(outcome(await run.gate([revoked])))
    expect(outcome(await run.gate([revoked]))).toEqual(['source_revoked b'])
    expect(outcome(await run.gate([kept]))).toBe('allow')
    await first.control('-m fast stop')
    expect(await readPrimary()).toBe(String(second.port))

    // The second comes back at its address as a standby, and the first is the primary again.
    writeFileSync(join(second.data, 'standby.signal'), '')
    await second.control('-m fast restart')
    await first.control('start')
    await setReadOnly(first, 'off')
    await vi.waitFor(async () => expect(outcome(await run.gate([kept]))).toBe('allow'), 20_000)
    expect(await readPrimary()).toBe(String(first.port))
  })
})
