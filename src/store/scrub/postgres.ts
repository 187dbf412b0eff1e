import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf } from '../../network/postgres/server.js'
import { type PostgresSession, withPostgres } from './postgres-session.js'
import { eraseDeadStatistics, rewrite } from './postgres-statistics.js'
import { PENDING_MARKER, quoted, RAW_COLUMN_LIST, RAW_TABLE, type ScrubReport } from './raw-columns.js'
import { Refusal } from './refusal.js'

const SCRUB_LOCK = "hashtext('source-recheck'), hashtext('scrub')"
const LOCK_POLL_MS = 250

interface RawTable {
  /** Quoted, and with its schema where that is needed. */
  name: string
  hasFiles: boolean
  hasRawColumns: boolean
  /** A dropped column keeps its bytes, and loses its name: it may have been a raw one. */
  hasDroppedColumns: boolean
  isAnalyzed: boolean
}

/** Parents come before their partitions and heirs. */
const findTables = ({ query }: PostgresSession, ownSchemaOnly: boolean): Promise<RawTable[]> =>
  query<RawTable>(`
    with recursive family (id, depth) as (
      select oid, 0 from pg_class where lower(relname) = '${RAW_TABLE}' and relkind in ('r', 'p')
        and relpersistence <> 't' ${ownSchemaOnly ? `and oid = to_regclass('${RAW_TABLE}')` : ''}
      union all select inhrelid, depth + 1 from pg_inherits join family on inhparent = id
    )
    select id::regclass::text as name, relkind = 'r' as "hasFiles",
      exists (select from pg_attribute where attrelid = id and lower(attname) in (${RAW_COLUMN_LIST})) as "hasRawColumns",
      exists (select from pg_attribute where attrelid = id and attisdropped) as "hasDroppedColumns",
      exists (select from pg_stats where schemaname = nspname and tablename = relname) as "isAnalyzed"
    from (select id, max(depth) as depth from family group by id) as found
      join pg_class on pg_class.oid = id join pg_namespace on pg_namespace.oid = relnamespace
    order by depth, name`)

async function namesOf({ query }: PostgresSession, sql: string, ...parameters: string[]): Promise<string[]> {
  return (await query<{ name: string }>(sql, parameters)).map(({ name }) => name)
}

const FIND_RAW_COLUMNS = `select attname as name from pg_attribute
  where attrelid = $1::text::regclass and lower(attname) in (${RAW_COLUMN_LIST}) order by attnum`

const FIND_INDEXES_AND_CONSTRAINTS = `select conname as name from pg_constraint where conrelid = $1::text::regclass
  union select relname from pg_index join pg_class on oid = indexrelid where indrelid = $1::text::regclass`

// Postgres does not track what a function's body uses. Such a trigger would fail each later write.
const FIND_TRIGGERS = `select 'trigger ' || tgname as name from pg_trigger join pg_proc on pg_proc.oid = tgfoid
  where tgrelid = $1::text::regclass and prosrc ~* ('\\m' || $2 || '\\M')`

async function dropColumn(session: PostgresSession, table: string, column: string): Promise<void> {
  const refusal = (users: string) =>
    new Refusal(`${table}.${column} is in use: ${users}. Drop or change that first, then scrub again.`)
  const triggers = await namesOf(session, FIND_TRIGGERS, table, column)
  if (triggers.length > 0) throw refusal(triggers.join(', '))
  await session.query(`alter table ${table} drop column ${quoted(column)}`).catch((error) => {
    // The detail of this error names objects, never rows.
    if (codeOf(error) === '2BP01') throw refusal(String(error.detail).replaceAll('\n', '; '))
    throw codeOf(error) === '42P16' ? refusal(error.message) : error
  })
}

async function dropAndMark(session: PostgresSession, table: RawTable, report: ScrubReport): Promise<void> {
  const before = await namesOf(session, FIND_INDEXES_AND_CONSTRAINTS, table.name)
  for (const column of await namesOf(session, FIND_RAW_COLUMNS, table.name)) {
    await dropColumn(session, table.name, column)
    report.droppedColumns.push(`${table.name}.${column}`)
  }
  const after = await namesOf(session, FIND_INDEXES_AND_CONSTRAINTS, table.name)
  report.droppedWithThem.push(...before.filter((name) => !after.includes(name)))
  // A constraint, because the table's owner may have no right to create a table beside it.
  if (table.hasFiles && !after.includes(PENDING_MARKER)) {
    await session.query(`alter table ${table.name} add constraint ${PENDING_MARKER} check (true) no inherit not valid`)
  }
}

async function scrubIn(session: PostgresSession, ownSchemaOnly: boolean): Promise<ScrubReport> {
  const { query } = session
  if (await session.isShared()) {
    throw new Refusal(
      'A scrub needs a session of its own, which a pooler in transaction mode does not give. ' +
        'Run "storage-migrate scrub" on Postgres directly, or through a pool in session mode.',
    )
  }
  await query("set statement_timeout = 0; set lock_timeout = '10s'")
  // Polls, since a statement that blocked on the lock would be an older transaction, which the holder's vacuum waits for.
  while ((await query(`select where pg_try_advisory_lock(${SCRUB_LOCK})`)).length === 0) await sleep(LOCK_POLL_MS)
  const found = await findTables(session, ownSchemaOnly)
  if (found.length === 0)
    throw new Refusal(`The database has no table ${RAW_TABLE}. Check that it is the one you meant.`)
  const report: ScrubReport = { droppedColumns: [], droppedWithThem: [], warnings: [] }
  const tables = found.filter((table) => table.hasRawColumns || table.hasDroppedColumns)
  if (tables.length === 0) return report

  await query('begin')
  for (const table of tables) await dropAndMark(session, table, report)
  await query('commit')

  const marked = tables.filter((table) => table.hasFiles)
  for (const { name } of marked) {
    if (!(await rewrite(session, name))) throw new Error(`The role may not rewrite ${name}. Scrub again as its owner.`)
  }
  const sampled = tables.filter((table) => table.isAnalyzed || table.hasDroppedColumns).map(({ name }) => name)
  report.warnings = await eraseDeadStatistics(session, sampled)
  for (const { name } of marked) await query(`alter table ${name} drop constraint if exists ${PENDING_MARKER}`)
  return report
}

export const scrubPostgres = (url: string, ownSchemaOnly: boolean): Promise<ScrubReport> =>
  withPostgres(url, (session) => scrubIn(session, ownSchemaOnly))
