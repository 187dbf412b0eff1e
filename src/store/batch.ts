import type { RawBuilder } from 'kysely'
import type { Connection, Value } from './database.js'
import { type Builder, statement } from './statement.js'

const MAX_LOOKUPS = 32
const MAX_SHARED_ROWS = 2048

interface Lookup<Key, Row> {
  key: Key
  limit: number
  resolve(rows: Row[] | Promise<Row[]>): void
  reject(error: unknown): void
}

export interface Wanted {
  /** A table named `wanted`, with a row for each look-up: its key's fields, and `asker`, which the query must select. */
  table: RawBuilder<unknown>
  limit: number
}

/**
 * A look-up that shares one query with the others of its kind in the same turn of the event loop, since a query costs
 * far more than one more key in it. Nothing is cached: the query begins after the last of them was asked for.
 */
export function batched<Field extends string, Row>(
  fields: readonly Field[],
  build: (builder: Builder, wanted: Wanted) => RawBuilder<Row>,
) {
  type Key = { [Name in Field]?: Value | undefined }
  const select = statement(
    (builder, { keys, limit }: { keys: string; limit: number }) =>
      build(builder, { table: builder.tuples(keys, ['asker', ...fields]), limit }) as RawBuilder<
        Row & { asker: number }
      >,
  )
  const waiting = new WeakMap<Connection, Lookup<Key, Row>[]>()

  function query(connection: Connection, lookups: Lookup<Key, Row>[], limit: number) {
    const tuples = lookups.map(({ key }, asker) => [asker, ...fields.map((field) => key[field])])
    return select(connection, { keys: JSON.stringify(tuples), limit })
  }

  async function answer(connection: Connection, lookups: Lookup<Key, Row>[]): Promise<void> {
    const shared = lookups.length > 1 && (await query(connection, lookups, MAX_SHARED_ROWS))
    // A shared result that reached its limit may lack anybody's rows.
    if (!shared || shared.length === MAX_SHARED_ROWS) {
      for (const lookup of lookups) lookup.resolve(query(connection, [lookup], lookup.limit))
      return
    }
    const rowsOf = lookups.map((): Row[] => [])
    for (const row of shared) rowsOf[row.asker]?.push(row)
    for (const [asker, { resolve }] of lookups.entries()) resolve(rowsOf[asker] ?? [])
  }

  function startBatch(connection: Connection): Lookup<Key, Row>[] {
    const lookups: Lookup<Key, Row>[] = []
    waiting.set(connection, lookups)
    connection.whenBatched(() => {
      if (waiting.get(connection) === lookups) waiting.delete(connection)
      answer(connection, lookups).catch((error) => {
        for (const { reject } of lookups) reject(error)
      })
    })
    return lookups
  }

  return (connection: Connection, key: Key, limit = MAX_SHARED_ROWS): Promise<Row[]> =>
    new Promise((resolve, reject) => {
      const lookups = waiting.get(connection) ?? startBatch(connection)
      if (lookups.push({ key, limit, resolve, reject }) === MAX_LOOKUPS) waiting.delete(connection)
    })
}
