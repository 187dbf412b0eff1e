import { connectSqlite, type Database, isSqliteError } from '../../sqlite/driver.js'
import { isRawColumn, PENDING_MARKER, quoted, RAW_TABLE, type ScrubReport } from './raw-columns.js'
import { Refusal } from './refusal.js'
import { dropConstraintsOn } from './sqlite-constraints.js'

const BUSY_TIMEOUT_MS = 10_000
const DOOMED_NAME = 'raw_scope_column_to_drop'

const namesOf = (db: Database, sql: string, ...values: string[]): string[] =>
  db
    .prepare<string[], string>(sql)
    .pluck()
    .all(...values)

export const rawColumnsOf = (db: Database): string[] =>
  namesOf(db, 'select name from pragma_table_xinfo(?)', RAW_TABLE).filter((name) => isRawColumn(RAW_TABLE, name))

/** Refuses a source with raw columns. `wayOut` says what to do. */
export function refuseRawColumns(db: Database, wayOut: string): void {
  const columns = rawColumnsOf(db).join(', ')
  if (columns) throw new Refusal(`The source has raw scope columns in ${RAW_TABLE}: ${columns}. ${wayOut}`)
}

const isSchemaError = (error: unknown): error is Error => isSqliteError(error) && error.code === 'SQLITE_ERROR'

/** Returns the indexes that went with it. */
function dropColumn(db: Database, column: string): string[] {
  if (namesOf(db, 'select name from pragma_table_info(?) where pk', RAW_TABLE).includes(column)) {
    throw new Refusal(`${column} is part of the primary key. Give the table another key, then scrub again.`)
  }
  // A rename makes SQLite's own parser mark each use of the column, in expressions and conditions too.
  db.exec(`alter table ${RAW_TABLE} rename column ${quoted(column)} to ${DOOMED_NAME}`)
  const users = db
    .prepare<string[], { type: string; name: string }>(
      "select type, name from sqlite_schema where instr(sql, ?) and not (type = 'table' and lower(name) = ?)",
    )
    .all(DOOMED_NAME, RAW_TABLE)
  const blockers = users.filter(({ type }) => type !== 'index').map(({ type, name }) => `${type} ${name}`)
  if (blockers.length > 0) {
    throw new Refusal(`${column} is used by ${blockers.join(', ')}. Drop or change that first, then scrub again.`)
  }
  for (const { name } of users) db.exec(`drop index ${quoted(name)}`)
  const drop = () => db.exec(`alter table ${RAW_TABLE} drop column ${DOOMED_NAME}`)
  try {
    drop()
  } catch (error) {
    if (!isSchemaError(error)) throw error
    dropConstraintsOn(db, DOOMED_NAME)
    drop()
  }
  return users.map(({ name }) => name)
}

function dropOrRefuse(db: Database, column: string): string[] {
  try {
    return dropColumn(db, column)
  } catch (error) {
    if (!isSchemaError(error)) throw error
    throw new Refusal(
      `SQLite can't drop ${column} (${error.message.replaceAll(DOOMED_NAME, column)}). ` +
        'Remove the constraint, generated column or view that is in the way, then scrub again.',
    )
  }
}

/** VACUUM renumbers the rows of a table that has no key and no index. An empty index keeps it from that. */
function pinRowids(db: Database): void {
  const loose = namesOf(
    db,
    `select name from pragma_table_list as t
      where schema = 'main' and type = 'table' and name not like 'sqlite\\_%' escape '\\'
        and not exists (select 1 from pragma_index_list(t.name))
        and not exists (select 1 from pragma_table_info(t.name) where pk)`,
  )
  for (const table of loose)
    db.exec(`create index ${quoted(`${PENDING_MARKER}_${table}`)} on ${quoted(table)} (0) where 0`)
}

/** ANALYZE copies keys of indexes. Those of a dropped UNIQUE stay behind, so all of the table's go. */
function deleteSamples(db: Database): void {
  for (const table of namesOf(db, "select name from sqlite_schema where name glob 'sqlite_stat[234]'")) {
    db.prepare(`delete from ${table} where lower(tbl) = ?`).run(RAW_TABLE)
  }
}

function dropAndMark(db: Database): ScrubReport {
  if (namesOf(db, "select name from sqlite_schema where type = 'table' and lower(name) = ?", RAW_TABLE).length === 0) {
    throw new Refusal(`The database has no table ${RAW_TABLE}. Check that it is the one you meant.`)
  }
  const droppedColumns = rawColumnsOf(db)
  const droppedWithThem = droppedColumns.flatMap((column) => dropOrRefuse(db, column))
  deleteSamples(db)
  db.exec(`create table if not exists ${PENDING_MARKER} (id integer primary key)`)
  pinRowids(db)
  return { droppedColumns, droppedWithThem, warnings: [] }
}

function clearMarker(db: Database): void {
  const pins = namesOf(db, "select name from sqlite_schema where type = 'index' and name glob ?", `${PENDING_MARKER}_*`)
  for (const pin of pins) db.exec(`drop index ${quoted(pin)}`)
  db.exec(`drop table if exists ${PENDING_MARKER}`)
}

/** It rewrites the file even if the columns are gone, since a plain DROP COLUMN leaves their bytes and no trace. */
export function scrubSqlite(file: string): ScrubReport {
  const db = connectSqlite(file, { fileMustExist: true, timeout: BUSY_TIMEOUT_MS })
  try {
    db.pragma('synchronous = full')
    db.pragma('secure_delete = on')
    db.pragma('foreign_keys = off')
    const report = db.transaction(dropAndMark).immediate(db)
    db.exec('vacuum')
    if (db.pragma('wal_checkpoint(truncate)', { simple: true }) !== 0) {
      throw new Error(
        'The raw columns are dropped, but an open transaction of another program keeps their bytes in the file. ' +
          'End it, then scrub again.',
      )
    }
    db.transaction(clearMarker).immediate(db)
    return report
  } finally {
    db.close()
  }
}
