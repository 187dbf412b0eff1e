import postgres, { type ReservedSql, type Sql } from 'postgres'
import { ConfigError } from '../../protocol/errors.js'
import { StoreError } from '../database.js'
import { watchForSilence } from './postgres-heartbeat.js'

const CONNECT_TIMEOUT_S = 10
const KEEP_ALIVE_S = 15

/** One connection with no time limit, for maintenance. Once it has dropped, every query fails. */
export interface PostgresSession {
  sql: ReservedSql
  query<Row extends object>(text: string, parameters?: string[]): Promise<Row[]>
}

function openPool(url: string): Sql {
  try {
    // With a bare / ? or # in it, part of a password would be read as a host or a database, which errors name.
    if (/^[^/]*\/\/[^/?#]*:[^/?#]*[/?#].*@/s.test(url)) throw new Error('ambiguous')
    return postgres(url, {
      max: 1,
      max_lifetime: null,
      connect_timeout: CONNECT_TIMEOUT_S,
      queue_timeout: CONNECT_TIMEOUT_S + 1,
      keep_alive: KEEP_ALIVE_S,
      fetch_types: false,
      onnotice: () => {},
      connection: { application_name: 'storage-migrate' },
    })
  } catch {
    throw new ConfigError('The Postgres URL is not valid. Percent-encode any special character in its password.')
  }
}

/** The SQLSTATE, or the code of the driver or the network. */
export const codeOf = (error: unknown): string => String((error as { code?: unknown }).code ?? '')

function explain(error: unknown, wasConnected: boolean): unknown {
  const code = codeOf(error)
  if (!code || /^(SQLITE|ERR_(?!STREAM|TLS|SSL))/.test(code)) return error
  const { message } = error as Error
  const failure = (text: string) => new StoreError(text, code)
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
): Promise<Result> {
  const [pool, probe] = [openPool(url), openPool(url)]
  const done = new AbortController()
  let sql: ReservedSql | undefined
  try {
    const reserved = await pool.reserve()
    sql = reserved
    void watchForSilence(probe, done.signal, () => void pool.end({ timeout: 0 }))
    const query = <Row extends object>(text: string, parameters: string[] = []) =>
      reserved.unsafe<Row[]>(text, parameters)
    return await body({ sql, query })
  } catch (error) {
    throw explain(error, sql !== undefined)
  } finally {
    done.abort()
    await Promise.all([pool.end({ timeout: 0 }), probe.end({ timeout: 0 })])
  }
}
