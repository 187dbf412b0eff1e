import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Connection } from './database.js'

/** Runs `select` for page after page, and lets the event loop turn between them. `next` says where a page ended. */
export async function* pages<Given extends { limit: number }, Row>(
  connection: Connection,
  select: (connection: Connection, given: Given) => Promise<Row[]>,
  given: NoInfer<Given>,
  next: (last: NoInfer<Row>) => Partial<NoInfer<Given>>,
): AsyncGenerator<Row[]> {
  for (; ; await nextTurn()) {
    const rows = await select(connection, given)
    if (rows.length === 0) return
    yield rows
    if (rows.length < given.limit) return
    given = { ...given, ...next(rows.at(-1) as Row) }
  }
}

export const afterSeq = ({ seq }: { seq: number }) => ({ after: seq })

/** The rows of all pages, until `signal` aborts. */
export async function* rowsOf<Row>(all: AsyncIterable<Row[]>, signal?: AbortSignal): AsyncGenerator<Row> {
  for await (const rows of all) {
    for (const row of rows) {
      if (signal?.aborted) return
      yield row
    }
  }
}
