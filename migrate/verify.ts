import type { Database } from '../src/sqlite/driver.js'
import { type PostgresSession, withPostgres } from '../src/store/scrub/postgres-session.js'
import type { ProgressBar } from './progress.js'
import { isSame, newChecksumKey, type TableSummary } from './rows.js'
import { withSqliteFile } from './source/file.js'
import { openShared } from './source/open.js'
import { countRows, lastIdOf, summariseSource } from './source/read.js'
import { readSchema, type Schema, type Table } from './source/schema.js'
import { summariseTarget } from './target/read-back.js'
import { LONG_READ_SETTINGS, listRelations, RECORD_TABLE } from './target/state.js'

export type Summaries = Map<Table, TableSummary>

export interface VerifyResult {
  status: 'same' | 'different'
  /** Rows in the source. */
  tables: Record<string, number>
  differing: string[]
}

const POSTGRES_TYPES = { text: 'text', integer: 'bigint' }

export const rowsPerTable = (summaries: Summaries): Record<string, number> =>
  Object.fromEntries([...summaries].map(([{ name }, { rows }]) => [name, rows]))

export function summariseAll(db: Database, { tables }: Schema, key: string, progress: ProgressBar): Summaries {
  progress.begin('Reading', () => countRows(db, tables))
  return new Map(tables.map((table) => [table, summariseSource(db, table, key, progress)]))
}

async function hasSameColumns({ query }: PostgresSession, { name, columns }: Table): Promise<boolean> {
  const found = await query<{ column: string }>(
    `select attname || ' ' || atttypid::regtype as column from pg_attribute
      where attrelid = to_regclass(format('%I.%I', current_schema(), $1::text)) and attnum > 0 and not attisdropped`,
    [name],
  )
  const expected = new Set(columns.map((column) => `${column.name} ${POSTGRES_TYPES[column.type]}`))
  return found.length === expected.size && found.every(({ column }) => expected.has(column))
}

/** A sequence may be ahead, as after a rollback. One that is behind would give an id out again. */
async function continuesSequence(db: Database, { query }: PostgresSession, table: Table): Promise<boolean> {
  if (!table.serial) return true
  const [sequence] = await query<{ last: string }>(
    'select coalesce(pg_sequence_last_value(pg_get_serial_sequence($1, $2)::regclass), 0)::text as last',
    [table.name, table.serial],
  )
  return BigInt(sequence?.last ?? 0) >= lastIdOf(db, table)
}

/** The names of the tables whose columns, sequence or values in the target are not the source's. */
export async function findDifferences(
  db: Database,
  target: PostgresSession,
  summaries: Summaries,
  progress: ProgressBar,
): Promise<string[]> {
  progress.begin(
    'Verifying',
    [...summaries.values()].reduce((sum, { rows }) => sum + rows, 0),
  )
  const differing: string[] = []
  for (const [table, summary] of summaries) {
    const isEqual =
      (await hasSameColumns(target, table)) &&
      (await continuesSequence(db, target, table)) &&
      isSame(summary, await summariseTarget(target, table, summary.key, progress))
    if (!isEqual) differing.push(table.name)
  }
  return differing
}

async function compare(db: Database, target: PostgresSession, progress: ProgressBar): Promise<VerifyResult> {
  db.exec('begin')
  await target.query(`begin isolation level repeatable read read only; ${LONG_READ_SETTINGS}`)
  const summaries = summariseAll(db, readSchema(db), newChecksumKey(), progress)
  const tables = rowsPerTable(summaries)
  const extra = (await listRelations(target)).filter((name) => name !== RECORD_TABLE && !Object.hasOwn(tables, name))
  const differing = [...(await findDifferences(db, target, summaries, progress)), ...extra]
  return { status: differing.length > 0 ? 'different' : 'same', tables, differing }
}

/** Raw columns in the source are left out, as `migrate --scrub` leaves them out. */
export const verify = (options: { source: string; target: string }, progress: ProgressBar): Promise<VerifyResult> =>
  withSqliteFile(options.source, (path) =>
    withPostgres(
      options.target,
      async (target) => {
        const { db, assertUnwritten, release } = openShared(path)
        const result = await compare(db, target, progress).finally(release)
        assertUnwritten()
        return result
      },
      { mayBeReadOnly: true },
    ),
  )
