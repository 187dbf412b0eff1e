import { setImmediate as nextTurn } from 'node:timers/promises'

/** Reads page after page, each from the last row of the one before, and lets the event loop turn between them. */
export async function* pages<Row>(
  limit: number,
  load: (last: Row | undefined, limit: number) => Promise<Row[]>,
): AsyncGenerator<Row[]> {
  for (let last: Row | undefined; ; await nextTurn()) {
    const rows = await load(last, limit)
    if (rows.length > 0) yield rows
    if (rows.length < limit) return
    last = rows.at(-1)
  }
}
