import { hash } from 'node:crypto'
import postgres, { type ISql, type PendingQuery, type ReservedSql } from 'postgres'
import { type Address, parseAddress, targetsFor } from '../../network/postgres/address.js'
import { type Connected, FailoverPool } from '../../network/postgres/pool.js'
import type { Options, Search, Server } from '../../network/postgres/server.js'
import { ConfigError } from '../../protocol/errors.js'
import {
  batchTimer,
  type Connection,
  camelCase,
  type Database,
  type Lock,
  type Script,
  StoreError,
  snakeCase,
  type Value,
} from '../database.js'

const POOL_SIZE = 10
const QUERY_TIMEOUT_S = 4
const APPLICATION_NAME = 'source-recheck'
/** The type of a parameter whose type the server is to infer. */
const UNKNOWN_OID = 705

// Every query here is a look-up by index. A plan made while a table was small must stay one when it has grown.
const PLANNER_SETTINGS = {
  enable_seqscan: 'off',
  enable_bitmapscan: 'off',
  jit: 'off',
  plan_cache_mode: 'force_generic_plan',
}

// A pooler refuses those as startup parameters. Without this, compiling a lineage's query would take seconds.
const LOCAL_PLANNER_SETTINGS = "set_config('jit', 'off', true), set_config('enable_seqscan', 'off', true)"

// Read committed, so that a statement after the locks sees all that their last holder committed.
const BEGIN = 'begin isolation level read committed'

// The time-outs keep a replica that stalls from holding its locks against the others.
const settings = (lockTimeout: string) => `select ${LOCAL_PLANNER_SETTINGS},
  set_config('lock_timeout', '${lockTimeout}', true), set_config('idle_in_transaction_session_timeout', '5s', true),
  case when current_setting('synchronous_commit') = 'off' then set_config('synchronous_commit', 'on', true) end`

const FAIL_IF_LATE = `select cast('source-recheck: this took too long; it is planned again at ' || clock_timestamp() as integer)
  where date_part('epoch', clock_timestamp()) * 1000 > $1::float8`

const TAKE_LOCKS = `select case when key::bigint & 1 = 1
    then pg_advisory_xact_lock(key::bigint >> 1) else pg_advisory_xact_lock_shared(key::bigint >> 1) end
  from json_array_elements_text($1::text::json) as key`

// A session that is cut off within a statement counts as active, so no time-out of the server frees its locks.
// Ending it only aborts a transaction that was never acknowledged.
const EVICT_STALLED = `select pg_terminate_backend(pid) from pg_stat_activity
  where datname = current_database() and usename = current_user and application_name = '${APPLICATION_NAME}'
    and wait_event = 'ClientRead' and state_change < now() - interval '5 seconds'
    and pid in (select pid from pg_locks where locktype = 'advisory' and granted)`

const LOCK_TIMED_OUT = '55P03'

function toStoreError(error: unknown): StoreError {
  const { code = 'UNKNOWN', message = '', constraint_name: constraint } = error as Record<string, string | undefined>
  // Classes 22 and 23 are about the data, which their messages may quote.
  if (/^2[23]\w{3}$/.test(code))
    return new StoreError(`the database refused a row (${constraint ?? code})`, code, 'refused')
  return new StoreError(message || code, code)
}

const rethrow = (error: unknown): never => {
  throw toStoreError(error)
}

/** Sorted, so that no two transactions wait for each other. The lowest bit says whether the lock is exclusive. */
function lockKeys(locks: readonly Lock[]): string {
  const exclusive = new Map<number, boolean>()
  for (const lock of locks) {
    const key = Number.parseInt(hash('sha256', lock.name).slice(0, 12), 16)
    exclusive.set(key, lock.exclusive || exclusive.get(key) === true)
  }
  return JSON.stringify([...exclusive].map(([key, isExclusive]) => key * 2 + Number(isExclusive)).sort((a, b) => a - b))
}

/**
 * Behind a pooler a prepared statement may be gone by its next use, so each query is planned afresh. Its parameters
 * then get a type, or the driver would spend a round trip on asking for them.
 */
function queryOf<Row>(sql: ISql, { server }: Connected, text: string, parameters: readonly Value[] = []) {
  const values = server.isPooled ? parameters.map((value) => sql.typed(value, UNKNOWN_OID)) : [...parameters]
  return sql.unsafe<(Row & object)[]>(text, values, { prepare: !server.isPooled, simple: false })
}

const send = <Row>(sql: ISql, connected: Connected, text: string, parameters?: readonly Value[]): Promise<Row[]> =>
  connected.limit(queryOf<Row>(sql, connected, text, parameters))

async function read<Row>(connected: Connected, text: string, parameters?: readonly Value[]): Promise<Row[]> {
  const { sql, server, limit } = connected
  if (!server.isPooled) return send<Row>(sql, connected, text, parameters)
  // A batch is one round trip and one transaction, to whose end the settings last.
  const queries = [
    queryOf(sql, connected, `select ${LOCAL_PLANNER_SETTINGS}`),
    queryOf(sql, connected, text, parameters),
  ]
  const [, rows] = await limit(sql.batch(queries) as PendingQuery<object[]>)
  return rows as Row[]
}

function connectionOf(query: Connection['query'], inTransaction: boolean): Connection {
  return {
    dialect: 'postgres',
    whenBatched: batchTimer(inTransaction),
    query,
    async insert(table, rows) {
      const keys = Object.keys(rows[0] ?? {})
      const [name, columns] = [snakeCase(table), keys.map(snakeCase)]
      const records = rows.map((row) => Object.fromEntries(keys.map((key, index) => [columns[index], row[key]])))
      await query(
        `insert into ${name} (${columns}) select ${columns} from json_populate_recordset(null::${name}, $1::text::json)`,
        [JSON.stringify(records)],
      )
    },
  }
}

const optionsFor = ({ isPooled }: Server): Options => ({
  max: POOL_SIZE,
  query_timeout: QUERY_TIMEOUT_S,
  connect_timeout: QUERY_TIMEOUT_S,
  queue_timeout: QUERY_TIMEOUT_S,
  cancel_timeout: 1,
  unref_sockets: true,
  transform: { column: { from: camelCase } },
  types: { int8: { to: 20, from: [20], serialize: String, parse: Number } },
  connection: { application_name: APPLICATION_NAME, ...(isPooled ? {} : PLANNER_SETTINGS) },
})

function addressOf(url: string): Address {
  try {
    return parseAddress(url)
  } catch (error) {
    if (error instanceof ConfigError) throw error
    throw new StoreError('the URL is not valid; percent-encode any special character in its password', 'INVALID_URL')
  }
}

const reserve = async (connected: Connected): Promise<[Connected, ReservedSql]> => [
  connected,
  await connected.sql.reserve(),
]

async function transact<Result>(
  pool: FailoverPool,
  begin: string,
  locks: readonly Lock[],
  body: (tx: Connection) => Promise<Result>,
): Promise<Result> {
  const [connected, reserved] = await pool.use(reserve).catch(rethrow)
  const run = (text: string) => connected.limit(reserved.unsafe(text))
  let cause: StoreError | undefined
  // Once a statement has failed, those sent behind it only say that the transaction is aborted.
  const fail = (error: unknown): never => {
    cause ??= toStoreError(error)
    throw cause
  }
  const tx = connectionOf(
    <Row>(text: string, parameters?: readonly Value[]) => send<Row>(reserved, connected, text, parameters).catch(fail),
    true,
  )
  try {
    await Promise.all([run(begin).catch(rethrow), locks.length > 0 && tx.query(TAKE_LOCKS, [lockKeys(locks)])])
    const result = await body(tx)
    const { command } = await run('commit').catch(rethrow)
    if (command !== 'COMMIT') throw new StoreError('the transaction was rolled back', '25P02')
    return result
  } catch (error) {
    await run('rollback').catch(() => {})
    if (cause?.code === LOCK_TIMED_OUT) await run(EVICT_STALLED).catch(() => {})
    if (error instanceof StoreError) pool.report(connected, error)
    throw error
  } finally {
    reserved.release()
  }
}

async function tryAtOnce(pool: FailoverPool, locks: readonly Lock[], prepare: () => Promise<Script>): Promise<boolean> {
  const [connected, reserved] = await pool.use(reserve).catch(rethrow)
  const queries: PendingQuery<object[]>[] = []
  const tx = connectionOf(async (text, parameters) => {
    queries.push(queryOf(reserved, connected, text, parameters))
    return []
  }, true)
  try {
    const script = await prepare()
    const notAfterMs = performance.now() + script.clockAheadMs + script.withinMs
    for (const text of [BEGIN, settings('5ms')]) void tx.query(text)
    void tx.query(TAKE_LOCKS, [lockKeys(locks)])
    script.send(tx)
    void tx.query(FAIL_IF_LATE, [notAfterMs])
    void tx.query('commit')
    // After an error in a batch, the server skips the rest.
    await connected.limit(reserved.batch(queries) as PendingQuery<object[]>)
    return true
  } catch (error) {
    await connected.limit(reserved.unsafe('rollback')).catch(() => {})
    // Only the server's own word that it stopped before the commit shows that nothing was written.
    if (error instanceof postgres.PostgresError && (error.index ?? queries.length) < queries.length - 1) return false
    pool.report(connected, error)
    throw toStoreError(error)
  } finally {
    reserved.release()
  }
}

export function openPostgres(url: string, { mayBeReadOnly }: { mayBeReadOnly: boolean }): Database {
  const address = addressOf(url)
  const search: Search = {
    targets: targetsFor(address, mayBeReadOnly),
    applicationName: APPLICATION_NAME,
    timeoutS: QUERY_TIMEOUT_S,
  }
  const pool = new FailoverPool(address, search, optionsFor)
  const query = <Row>(text: string, parameters?: readonly Value[]) =>
    pool.use((connected) => read<Row>(connected, text, parameters)).catch(rethrow)
  return {
    dialect: 'postgres',
    reader: connectionOf(query, false),
    transaction: (locks, body) => transact(pool, `${BEGIN}; ${settings('3s')}`, locks, body),
    tryAtOnce: (locks, prepare) => tryAtOnce(pool, locks, prepare),
    async snapshot(body) {
      const own = new FailoverPool(address, search, (server) => ({ ...optionsFor(server), max: 1, query_timeout: 0 }))
      const begin =
        'begin isolation level repeatable read read only; set local enable_seqscan = on; set local enable_bitmapscan = on'
      return transact(own, begin, [], body).finally(() => own.close())
    },
    prepareForWriting: async () => {},
    close: () => pool.close(),
  }
}
