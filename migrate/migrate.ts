import { hash } from 'node:crypto'
import type { Database } from '../src/sqlite/driver.js'
import { type PostgresSession, withPostgres } from '../src/store/scrub/postgres-session.js'
import { Refusal } from '../src/store/scrub/refusal.js'
import { rawColumnsOf, refuseRawColumns } from '../src/store/scrub/sqlite.js'
import type { ProgressBar } from './progress.js'
import { newChecksumKey, type TableSummary } from './rows.js'
import { withSqliteFile } from './source/file.js'
import { openExclusive, type SourceDatabase } from './source/open.js'
import { countRows, lastIdOf } from './source/read.js'
import { readSchema, type Schema, type Table } from './source/schema.js'
import { completeTables, copyTable, createBareTables } from './target/load.js'
import { beginAlone, findEarlierRun, recordRun } from './target/state.js'
import { findDifferences, rowsPerTable, type Summaries, summariseAll } from './verify.js'

export interface MigrateOptions {
  source: string
  target: string
  migrationId: string
  scrub?: boolean
  dryRun?: boolean
}

export interface MigrateResult {
  status: 'migrated' | 'already_migrated' | 'dry_run'
  tables: Record<string, number>
}

/** Of the content alone, so that a vacuum, a scrub or a backup of the source is still the same source. */
function fingerprint(db: Database, summaries: Summaries): string {
  const lines = [...summaries].map(
    ([table, { rows, checksum }]) => `${table.name} ${rows} ${checksum} ${lastIdOf(db, table)}`,
  )
  return hash('sha256', lines.join('\n'))
}

async function copyAndVerify(
  db: Database,
  target: PostgresSession,
  schema: Schema,
  key: string,
  progress: ProgressBar,
) {
  const deferred = await createBareTables(target, schema)
  const summaries = new Map<Table, TableSummary>()
  progress.begin('Copying', () => countRows(db, schema.tables))
  for (const table of schema.tables) summaries.set(table, await copyTable(db, target, table, key, progress))
  await completeTables(target, deferred, progress)
  const differing = await findDifferences(db, target, summaries, progress)
  if (differing.length > 0) throw new Error(`The copy of ${differing.join(', ')} did not verify. Nothing was written.`)
  return summaries
}

async function migrateLocked(
  { db, assertUnwritten }: SourceDatabase,
  target: PostgresSession,
  { migrationId, scrub, dryRun }: MigrateOptions,
  progress: ProgressBar,
): Promise<MigrateResult> {
  if (!scrub) refuseRawColumns(db, 'Add --scrub to leave them behind, or run "storage-migrate scrub" on it first.')
  const rawColumns = rawColumnsOf(db)
  const schema = readSchema(db)
  const earlier = await findEarlierRun(target, migrationId)
  if (earlier) {
    const summaries = summariseAll(db, schema, earlier.key, progress)
    if (fingerprint(db, summaries) === earlier.fingerprint)
      return { status: 'already_migrated', tables: rowsPerTable(summaries) }
    throw new Refusal(
      'The source has changed since this migration id ran, or is another store. Migrate it to a new, empty database.',
    )
  }
  const key = newChecksumKey()
  const summaries = await copyAndVerify(db, target, schema, key, progress)
  await recordRun(target, migrationId, { key, fingerprint: fingerprint(db, summaries) })
  assertUnwritten()
  await target.query(dryRun ? 'rollback' : 'commit')
  if (rawColumns.length > 0) {
    progress.end()
    console.error('The source still holds the raw scope columns. "storage-migrate scrub" erases them there.')
  }
  return { status: dryRun ? 'dry_run' : 'migrated', tables: rowsPerTable(summaries) }
}

export const migrate = (options: MigrateOptions, progress: ProgressBar): Promise<MigrateResult> =>
  withSqliteFile(options.source, (path) =>
    withPostgres(options.target, async (target) => {
      // Lock the target first. A second migration then waits here, and does not mistake the first's file lock for a server's.
      await beginAlone(target)
      const source = await openExclusive(path)
      return migrateLocked(source, target, options, progress).finally(source.release)
    }),
  )
