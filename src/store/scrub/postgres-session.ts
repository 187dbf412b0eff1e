import postgres, { type ISql, type ReservedSql, type Sql } from 'postgres'
import { type Address, parseAddress, targetsFor } from '../../network/postgres/address.js'
import { codeOf, findServer, NoFittingHost, type Options } from '../../network/postgres/server.js'
import { ConfigError } from '../../protocol/errors.js'
import { StoreError } from '../database.js'
import { watchForSilence } from './postgres-heartbeat.js'

const CONNECT_TIMEOUT_S = 10
const KEEP_ALIVE_S = 15
const APPLICATION_NAME = 'storage-migrate'
const POOLING_PROBES = 8

const OPTIONS: Options = {
  max: 1,
  max_lifetime: null,
  connect_timeout: CONNECT_TIMEOUT_S,
  queue_timeout: CONNECT_TIMEOUT_S + 1,
  keep_alive: KEEP_ALIVE_S,
  fetch_types: false,
  prepare: false,
  connection: { application_name: APPLICATION_NAME },
}

/** One connection with no time limit, for maintenance. Once it has dropped, every query fails. */
export interface PostgresSession {
  sql: ReservedSql
  query<Row extends object>(text: string, parameters?: string[]): Promise<Row[]>
  /** True behind a pooler in transaction mode: what is set or locked outside a transaction then goes to others. */
  isShared(): Promise<boolean>
}

function addressOf(url: string): Address {
  try {
    // With a bare / ? or # in it, part of a password would be read as a host or a database, which errors name.
    if (/^[^/]*\/\/[^/?#]*:[^/?#]*[/?#].*@/s.test(url)) throw new Error('ambiguous')
    return parseAddress(url)
  } catch (error) {
    if (error instanceof ConfigError) throw error
    throw new ConfigError('The Postgres URL is not valid. Percent-encode any special character in its password.')
  }
}

/** A pooler does not tell its mode. In session mode alone, each of two clients keeps a server process of its own. */
async function shareSessions(clients: [ISql, ISql]): Promise<boolean> {
  const pids = [new Set<number>(), new Set<number>()]
  for (let probe = 0; probe < POOLING_PROBES; probe++) {
    // Two turns each, since a pooler may hand out two processes in turn.
    const index = (probe >> 1) & 1 ? 1 : 0
    const [row] = await clients[index]`select pg_backend_pid() as pid`
    pids[index]?.add(row?.pid)
  }
  return pids.some(({ size }) => size > 1) || new Set(pids.flatMap((own) => [...own])).size === 1
}

function explain(error: unknown, wasConnected: boolean): unknown {
  const code = codeOf(error)
  if (!code || /^(SQLITE|ERR_(?!STREAM|TLS|SSL))/.test(code)) return error
  const { message } = error as Error
  const failure = (text: string) => new StoreError(text, code)
  if (error instanceof NoFittingHost) return failure(`Can't use Postgres: ${message}.`)
  if (/CERT|SSL|TLS|UNABLE_TO_VERIFY/.test(code))
    return failure(`TLS with Postgres failed (${code}). Check sslmode and sslrootcert.`)
  // PgBouncer gives all its refusals this code.
  if (code === '08P01') return failure(`Postgres or its pooler says: ${message}.`)
  // Messages of these classes may quote a row.
  if (/^(2[23]|P0)\w{3}$/.test(code)) return failure(`Postgres refused a value (SQLSTATE ${code}).`)
  if (code.startsWith('28')) return failure(`Postgres refused the login: ${message}. Check the role and its password.`)
  if (code === '3D000') return failure(`Postgres says: ${message}. Check the name, or create the database first.`)
  if (code === '42501') return failure(`The role lacks a right: ${message}. Grant it, or connect as the owner.`)
  if (code === '55P03') return failure('Another Postgres session holds a lock on the table. End it, then try again.')
  if (error instanceof postgres.PostgresError && !/^(08|57P)/.test(code)) return failure(`Postgres says: ${message}.`)
  return failure(
    wasConnected
      ? `The connection to Postgres was lost (${code}). Run the same command again.`
      : `Can't reach Postgres (${code}). Check the host and the port, and that the server is running.`,
  )
}

/** Whatever `body` leaves uncommitted is rolled back. No error that leaves here holds a row or a password. */
export async function withPostgres<Result>(
  url: string,
  body: (session: PostgresSession) => Promise<Result>,
  { mayBeReadOnly = false } = {},
): Promise<Result> {
  const address = addressOf(url)
  const pools: Sql[] = []
  const done = new AbortController()
  let sql: ReservedSql | undefined
  try {
    const server = await findServer(address, {
      targets: targetsFor(address, mayBeReadOnly),
      applicationName: APPLICATION_NAME,
      timeoutS: CONNECT_TIMEOUT_S,
    })
    const [pool, probe] = [server.open(OPTIONS), server.open(OPTIONS)]
    pools.push(pool, probe)
    const reserved = await pool.reserve()
    sql = reserved
    void watchForSilence(probe, done.signal, () => void pool.end({ timeout: 0 }))
    const query = <Row extends object>(text: string, parameters: string[] = []) =>
      reserved.unsafe<Row[]>(text, parameters)
    const isShared = async () => server.isPooled && shareSessions([reserved, probe])
    return await body({ sql, query, isShared })
  } catch (error) {
    throw explain(error, sql !== undefined)
  } finally {
    done.abort()
    await Promise.all(pools.map((pool) => pool.end({ timeout: 0 })))
  }
}
