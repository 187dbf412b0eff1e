import { type RawBuilder, sql } from 'kysely'
import type { Connection, Value } from './database.js'
import { type Builder, statement } from './statement.js'

const MAX_ASKERS = 32
/** A look-up of more keys than this gains nothing by sharing a query. */
export const MAX_SHARED_KEYS = 64
const MAX_SHARED_ROWS = 8192

interface Ask<Key, Row> {
  keys: readonly Key[]
  limit: number
  resolve(rows: Row[] | Promise<Row[]>): void
  reject(error: unknown): void
}

export interface Wanted {
  /** A table named `wanted`, with a row for each key: its fields as text, and `asker`, which the query must select. */
  table: RawBuilder<unknown>
  limit: number
}

/**
 * A look-up by keys that shares one query with the others made in the same turn of the event loop, since running a
 * query costs far more than one more key in it. Nothing is cached: the query begins after the last of them was made.
 */
export function gathered<Key extends Record<string, Value>, Row>(
  fields: readonly (keyof Key & string)[],
  build: (builder: Builder, wanted: Wanted) => RawBuilder<Row>,
): (connection: Connection, keys: readonly Key[], options?: { limit?: number; alone?: boolean }) => Promise<Row[]> {
  const columns = sql.raw(fields.map((field, index) => `value ->> ${index + 1} as ${field}`).join(', '))
  const select = statement((builder, { keys, limit }: { keys: string; limit: number }) => {
    const entries =
      builder.dialect === 'sqlite' ? sql`json_each(${keys})` : sql`json_array_elements(${keys}::text::json)`
    const table = sql`(select cast(value ->> 0 as integer) as asker, ${columns} from ${entries}) as wanted`
    return build(builder, { table, limit }) as RawBuilder<Row & { asker: number }>
  })
  const waiting = new WeakMap<Connection, Ask<Key, Row>[]>()

  function query(connection: Connection, askers: (readonly Key[])[], limit: number) {
    const tuples = askers.flatMap((keys, asker) => keys.map((key) => [asker, ...fields.map((field) => key[field])]))
    return select(connection, { keys: JSON.stringify(tuples), limit })
  }

  async function answer(connection: Connection, asks: Ask<Key, Row>[]): Promise<void> {
    const shared =
      asks.length > 1 &&
      (await query(
        connection,
        asks.map(({ keys }) => keys),
        MAX_SHARED_ROWS,
      ))
    // A result that may have been cut short is no answer for anybody.
    if (!shared || shared.length === MAX_SHARED_ROWS) {
      for (const { keys, limit, resolve } of asks) resolve(query(connection, [keys], limit))
      return
    }
    const rowsOf = asks.map((): Row[] => [])
    for (const row of shared) rowsOf[row.asker]?.push(row)
    for (const [asker, { limit, resolve }] of asks.entries()) resolve(rowsOf[asker]?.slice(0, limit) ?? [])
  }

  function begin(connection: Connection): Ask<Key, Row>[] {
    const asks: Ask<Key, Row>[] = []
    waiting.set(connection, asks)
    connection.whenGathered(() => {
      if (waiting.get(connection) === asks) waiting.delete(connection)
      answer(connection, asks).catch((error) => {
        for (const { reject } of asks) reject(error)
      })
    })
    return asks
  }

  return (connection, keys, { limit = MAX_SHARED_ROWS, alone = keys.length > MAX_SHARED_KEYS } = {}) => {
    if (alone) return query(connection, [keys], limit)
    return new Promise((resolve, reject) => {
      const asks = waiting.get(connection) ?? begin(connection)
      if (asks.push({ keys, limit, resolve, reject }) === MAX_ASKERS) waiting.delete(connection)
    })
  }
}
