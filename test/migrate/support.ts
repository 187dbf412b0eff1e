import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import { dirname, join } from 'node:path'
import { sha256 } from '../../src/protocol/digest.js'
import { connectSqlite, type Database } from '../../src/sqlite/driver.js'
import { SCHEMA_VERSION, upgradeStatements } from '../../src/store/migrations/index.js'
import { runCommand, startCommand } from '../support/gateway.js'
import { atEnd, queryPostgres, scratchDir } from '../support/scratch.js'

export const SECRET = 'CANARY'

export const ADD_RAW_COLUMNS = `
  alter table context_manifests add column resolve_goal text;
  alter table context_manifests add column resolve_target_id text;
  insert into context_manifests values
    ('m', 'default', 'm', 's', 1, 'responded', 'p', null, null, 'r', 1, '${SECRET}-goal', '${SECRET}-target')`

export const tool = (...args: string[]) => runCommand('storage-migrate', args)

export const startMigrate = (source: string, target: string, ...more: string[]) =>
  startCommand('storage-migrate', ['migrate', '--source', source, '--target', target, '--migration-id', 'one', ...more])

export const migrate = (...args: Parameters<typeof startMigrate>) => startMigrate(...args).ended

export const verify = (source: string, target: string) =>
  tool('verify', '--source', source, '--target', target, '--json')

export function onSqlite<Result>(file: string, work: string | ((db: Database) => Result)): Result {
  const db = connectSqlite(file)
  try {
    return typeof work === 'string' ? (db.exec(work) as Result) : work(db)
  } finally {
    db.close()
  }
}

/** A store with `runs` runs, after `sql` has run on it. */
export function newSource({ runs = 3, sql = '', version = SCHEMA_VERSION } = {}) {
  const file = join(scratchDir(), 'store.db')
  onSqlite(
    file,
    `pragma journal_mode = wal; pragma synchronous = off; begin;
    ${upgradeStatements('sqlite', 0, version).join(';')};
    insert into projects (id, status, mode, epoch) values ('default', 'active', 'enforce', 1);
    with recursive numbers (n) as (select 1 union all select n + 1 from numbers where n < ${runs})
    insert into runs (uid, project, id, actor, origin, status, labels, step_count, discard_count, created_at)
      select 'uid-' || n, 'default', 'run-' || n, 'alice', 'user', 'ended', json_object('a', hex(zeroblob(100))), 0, 0, n from numbers;
    ${sql}; commit`,
  )
  return file
}

/** Every file in the folder of `file`, with its hash. */
export const filesBeside = (file: string) =>
  readdirSync(dirname(file)).map((name) => `${name} ${sha256(readFileSync(join(dirname(file), name)))}`)

export const sqliteHolds = (file: string, text: string) =>
  ['', '-wal', '-journal'].some((suffix) => existsSync(file + suffix) && readFileSync(file + suffix).includes(text))

export const tablesIn = async (url: string): Promise<string[]> =>
  (await queryPostgres(url, "select tablename from pg_tables where schemaname = 'public' order by 1")).map(
    ({ tablename }) => tablename,
  )

/** The URL of the same database, for a new role with no rights and the password SECRET. */
export async function asNewRole(url: string) {
  const role = `role_${randomUUID().slice(0, 8)}`
  await queryPostgres(url, `create role ${role} login password '${SECRET}'`)
  atEnd(() => queryPostgres(url, `drop owned by ${role} cascade; drop role ${role}`))
  return { role, url: Object.assign(new URL(url), { username: role, password: SECRET }).href }
}

/**
 * Passes traffic on to Postgres. `onTraffic` sees each chunk and the bytes so far, and may return other bytes to send,
 * or `hold` to go silent for good, or `drop` to close every connection.
 */
export async function startProxy(
  target: string,
  onTraffic: (chunk: Buffer, total: number) => Buffer | 'hold' | 'drop' | undefined,
) {
  const { hostname, port } = new URL(target)
  const sockets: Socket[] = []
  const proxy = { url: '', total: 0, isSilent: false }
  const dropAll = () => {
    for (const socket of sockets) socket.destroy()
  }
  const server = createServer((client) => {
    const upstream = connect(Number(port), hostname)
    sockets.push(client, upstream)
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ] as const) {
      from.setNoDelay().on('error', () => {})
      from.on('close', () => to.end())
      from.on('data', (chunk) => {
        if (proxy.isSilent) return
        proxy.total += chunk.length
        const order = onTraffic(chunk, proxy.total)
        if (order === 'hold') proxy.isSilent = true
        else if (order === 'drop') dropAll()
        else to.write(order ?? chunk)
      })
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  atEnd(() => server.close() && dropAll())
  proxy.url = Object.assign(new URL(target), { host: `127.0.0.1:${(server.address() as AddressInfo).port}` }).href
  return proxy
}
