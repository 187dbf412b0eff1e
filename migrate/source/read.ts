import { isUtf8 } from 'node:buffer'
import type { Database } from '../../src/sqlite/driver.js'
import { quoted } from '../../src/store/scrub/raw-columns.js'
import { Refusal } from '../../src/store/scrub/refusal.js'
import type { ProgressBar } from '../progress.js'
import { NULL_END, type RowBatch, Summariser, type TableSummary, VALUE_END } from '../rows.js'
import type { Column, Table } from './schema.js'

const BATCH_BYTES = 128 * 1024

const byte = (value: number) => `x'${value.toString(16)}'`
const hasWrongType = ({ name, type }: Column) => `typeof(${quoted(name)}) not in ('${type}', 'null')`

/** SQLite joins a row's values itself: no text is decoded, and no integer is rounded. */
function selectRows(db: Database, { name, columns, orderBy }: Table): string {
  const isStrict = db.prepare('select strict from pragma_table_list(?)').pluck().get(name) === 1
  const values = columns.map((column) => {
    const value = `${quoted(column.name)}, iif(${quoted(column.name)} is null, ${byte(NULL_END)}, ${byte(VALUE_END)})`
    // A NUL is refused further on, and matches nothing in Postgres.
    return isStrict ? value : `iif(${hasWrongType(column)}, x'00', null), ${value}`
  })
  return `select cast(concat(${values}) as blob) from ${quoted(name)} order by ${orderBy.map(quoted)}`
}

/** Holds one batch at a time, or one row if that is larger. */
export function* readBatches(db: Database, table: Table): Generator<RowBatch> {
  const bytes = Buffer.allocUnsafe(BATCH_BYTES)
  let [length, rows] = [0, 0]
  for (const row of db.prepare<[], Buffer>(selectRows(db, table)).pluck().iterate()) {
    if (rows > 0 && length + row.length > BATCH_BYTES) {
      yield { bytes: bytes.subarray(0, length), rows }
      length = rows = 0
    }
    if (row.length > BATCH_BYTES) yield { bytes: row, rows: 1 }
    else {
      bytes.set(row, length)
      length += row.length
      rows++
    }
  }
  if (rows > 0) yield { bytes: bytes.subarray(0, length), rows }
}

export function summariseSource(db: Database, table: Table, key: string, progress: ProgressBar): TableSummary {
  const summariser = new Summariser(key)
  for (const batch of readBatches(db, table)) {
    summariser.add(batch)
    progress.advance(table.name, batch.rows)
  }
  return summariser.finish()
}

export function countRows(db: Database, tables: Table[]): number {
  const counts = tables.map(({ name }) => `(select count(*) from ${quoted(name)})`)
  return (
    db
      .prepare<[], number>(`select ${counts.join(' + ')}`)
      .pluck()
      .get() ?? 0
  )
}

/** The highest id that the table ever gave out, which may be that of a deleted row. */
export function lastIdOf(db: Database, { name, serial }: Table): bigint {
  if (!serial) return 0n
  const highest = `select max(id) from (select 0 as id union all select max(${quoted(serial)}) from ${quoted(name)}
    union all select cast(seq as integer) from sqlite_sequence where name = ?)`
  return db.prepare<[string], bigint>(highest).pluck().safeIntegers().get(name) ?? 0n
}

function faultOf(db: Database, table: string, column: Column): string | undefined {
  const values = `select cast(${quoted(column.name)} as blob), ${hasWrongType(column)} from ${quoted(table)}`
  for (const [value, isMistyped] of db.prepare<[], [Buffer | null, number]>(values).raw().iterate()) {
    if (isMistyped) return `a value that is not ${column.type}`
    if (value?.includes(0)) return 'text with a NUL character'
    if (value && !isUtf8(value)) return 'text that is not valid UTF-8'
  }
  return undefined
}

/** After the copy has met a value that Postgres can't hold, scans the table to name the column and the cause. */
export function refuseUnfitValue(db: Database, table: Table): Refusal {
  const faults = table.columns.flatMap((column) => {
    const fault = faultOf(db, table.name, column)
    return fault ? [`${table.name}.${column.name} holds ${fault}`] : []
  })
  return new Refusal(
    `${faults.join('; ') || `${table.name} holds a value`}, which Postgres can't hold. ` +
      'Correct or erase that row in the source, then migrate again.',
  )
}
