import { hash } from 'node:crypto'
import postgres, { type ISql, type Sql } from 'postgres'
import {
  type Connection,
  camelCase,
  type Database,
  gatherer,
  type Lock,
  StoreError,
  snakeCase,
  type Value,
} from '../database.js'

const POOL_SIZE = 10
const QUERY_TIMEOUT_S = 4

// Read committed, so that a statement after the locks sees all that their last holder committed. The time-outs keep
// a replica that stalls from holding its locks against the others.
const BEGIN = `begin isolation level read committed;
  set local lock_timeout = '3s';
  set local idle_in_transaction_session_timeout = '5s';
  select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`

const TAKE_LOCKS = `select case when key::bigint & 1 = 1
    then pg_advisory_xact_lock(key::bigint >> 1) else pg_advisory_xact_lock_shared(key::bigint >> 1) end
  from json_array_elements_text($1::text::json) as key`

// A session that is cut off within a statement counts as active, so no time-out of the server frees its locks.
// Ending it only aborts a transaction that was never acknowledged.
const EVICT_STALLED = `select pg_terminate_backend(pid) from pg_stat_activity
  where datname = current_database() and usename = current_user and application_name = 'source-recheck'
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

function connectionOn(sql: ISql, failInTransaction?: typeof rethrow): Connection {
  const query = <Row>(text: string, parameters: readonly Value[] = []): Promise<Row[]> =>
    sql
      .unsafe<(Row & object)[]>(text, [...parameters], { prepare: true, simple: false })
      .catch(failInTransaction ?? rethrow)
  return {
    dialect: 'postgres',
    whenGathered: gatherer(failInTransaction !== undefined),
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

function openPool(url: string, options: { max: number; query_timeout: number }): Sql {
  try {
    return postgres(url, {
      ...options,
      connect_timeout: QUERY_TIMEOUT_S,
      queue_timeout: QUERY_TIMEOUT_S,
      cancel_timeout: 1,
      unref_sockets: true,
      onnotice: () => {},
      transform: { column: { from: camelCase } },
      types: { int8: { to: 20, from: [20], serialize: String, parse: Number } },
      // Every query here is a look-up by index. A plan made while a table was small must stay one when it has grown.
      connection: {
        application_name: 'source-recheck',
        enable_seqscan: 'off',
        jit: 'off',
        plan_cache_mode: 'force_generic_plan',
      },
    })
  } catch {
    throw new StoreError('the URL is not valid; percent-encode any special character in its password', 'INVALID_URL')
  }
}

async function transact<Result>(
  pool: Sql,
  begin: string,
  locks: readonly Lock[],
  body: (tx: Connection) => Promise<Result>,
): Promise<Result> {
  const reserved = await pool.reserve().catch(rethrow)
  let cause: StoreError | undefined
  // Once a statement has failed, those sent behind it only say that the transaction is aborted.
  const tx = connectionOn(reserved, (error) => {
    cause ??= toStoreError(error)
    throw cause
  })
  try {
    await Promise.all([
      reserved.unsafe(begin).catch(rethrow),
      locks.length > 0 && tx.query(TAKE_LOCKS, [lockKeys(locks)]),
    ])
    const result = await body(tx)
    const { command } = await reserved.unsafe('commit').catch(rethrow)
    if (command !== 'COMMIT') throw new StoreError('the transaction was rolled back', '25P02')
    return result
  } catch (error) {
    await reserved.unsafe('rollback').catch(() => {})
    if (cause?.code === LOCK_TIMED_OUT) await reserved.unsafe(EVICT_STALLED).catch(() => {})
    throw error
  } finally {
    reserved.release()
  }
}

export function openPostgres(url: string): Database {
  const pool = openPool(url, { max: POOL_SIZE, query_timeout: QUERY_TIMEOUT_S })
  return {
    dialect: 'postgres',
    reader: connectionOn(pool),
    transaction: (locks, body) => transact(pool, BEGIN, locks, body),
    async snapshot(body) {
      const own = openPool(url, { max: 1, query_timeout: 0 })
      const begin = 'begin isolation level repeatable read read only; set local enable_seqscan = on'
      return transact(own, begin, [], body).finally(() => own.end({ timeout: 1 }))
    },
    prepareForWriting: async () => {},
    close: () => pool.end({ timeout: 1 }),
  }
}
