// Rows go in as binary and come back as text, and are compared with SQLite's own bytes: a fault of the encoder shows.
import type { PostgresSession } from '../../src/store/scrub/postgres-session.js'
import { quoted } from '../../src/store/scrub/raw-columns.js'
import type { ProgressBar } from '../progress.js'
import { NULL_END, type RowBatch, Summariser, type TableSummary, VALUE_END } from '../rows.js'
import type { Table } from '../source/schema.js'

const [TAB, NEWLINE, BACKSLASH] = [0x09, 0x0a, 0x5c]

const UNESCAPED = Uint8Array.from({ length: 256 }, (_, byte) => byte)
for (const [letter, byte] of Object.entries({ b: 8, t: 9, n: 10, v: 11, f: 12, r: 13, N: NULL_END })) {
  UNESCAPED[letter.charCodeAt(0)] = byte
}

/** Whether one of four bytes is a control character or a backslash. The subtractions borrow only from such a byte. */
const mayNeedDecoding = (word: number): boolean =>
  (((word - 0x0b0b0b0b) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & 0x80808080) !== 0

/** Turns whole rows of COPY's text format into the form of rows.ts, in place. */
export function decodeRows(text: Buffer): RowBatch {
  const view = new DataView(text.buffer, text.byteOffset, text.length)
  const length = text.length
  let to = 0
  let rows = 0
  for (let from = 0; from < length; from++) {
    for (; from + 4 < length; from += 4, to += 4) {
      const word = view.getInt32(from, true)
      if (mayNeedDecoding(word)) break
      view.setInt32(to, word, true)
    }
    let byte = text[from] as number
    if (byte === BACKSLASH) {
      byte = UNESCAPED[text[++from] as number] as number
      if (byte === NULL_END && text[++from] === NEWLINE) rows++
    } else if (byte <= NEWLINE && byte >= TAB) {
      if (byte === NEWLINE) rows++
      byte = VALUE_END
    }
    text[to++] = byte
  }
  return { bytes: text.subarray(0, to), rows }
}

/** Reads every value of the table from Postgres. */
export async function summariseTarget(
  { sql }: PostgresSession,
  table: Table,
  key: string,
  progress: ProgressBar,
): Promise<TableSummary> {
  const columns = table.columns.map(({ name }) => quoted(name))
  const order = table.orderBy.map((name) => quoted(name) + (table.hasKey ? '' : ' nulls first'))
  const copy = `copy (select ${columns} from ${quoted(table.name)} order by ${order}) to stdout`
  const summariser = new Summariser(key)
  let rest: Buffer = Buffer.alloc(0)
  for await (const chunk of await sql.unsafe(copy).readable()) {
    const text: Buffer = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk
    const end = text.lastIndexOf(NEWLINE) + 1
    rest = text.subarray(end)
    const batch = decodeRows(text.subarray(0, end))
    summariser.add(batch)
    progress.advance(table.name, batch.rows)
  }
  return summariser.finish()
}
