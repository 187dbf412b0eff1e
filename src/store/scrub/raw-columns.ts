import type { Connection } from '../database.js'

/** The raw scope columns held what users asked for, in clear. Names are matched in any letter case. */
export const RAW_TABLE = 'context_manifests'
const RAW_COLUMNS = ['resolve_goal', 'resolve_target_id']
export const RAW_COLUMN_LIST = RAW_COLUMNS.map((name) => `'${name}'`).join(', ')

export const isRawColumn = (table: string, column: string): boolean =>
  table.toLowerCase() === RAW_TABLE && RAW_COLUMNS.includes(column.toLowerCase())

/**
 * Set with the drop and cleared once the bytes are gone: a table on SQLite, a constraint on Postgres.
 * Without it nothing would tell a server that a scrub was cut short.
 */
export const PENDING_MARKER = 'raw_scope_scrub_pending'

export interface ScrubReport {
  droppedColumns: string[]
  /** Indexes and constraints that were built on a raw column. */
  droppedWithThem: string[]
  /** What could not be erased from here. */
  warnings: string[]
}

export const quoted = (identifier: string): string => `"${identifier.replaceAll('"', '""')}"`

const FIND_WORK = {
  sqlite: `select 1 from pragma_table_xinfo('${RAW_TABLE}') where lower(name) in (${RAW_COLUMN_LIST})
    union all select 1 from sqlite_schema where name = '${PENDING_MARKER}'`,
  postgres: `select 1 from pg_attribute
      where attrelid = to_regclass('${RAW_TABLE}') and lower(attname) in (${RAW_COLUMN_LIST})
    union all select 1 from pg_constraint where conrelid = to_regclass('${RAW_TABLE}') and conname = '${PENDING_MARKER}'`,
}

/** One look at the catalog, so that a clean store starts as quickly as ever. */
export const needsScrub = async (store: Connection): Promise<boolean> =>
  (await store.query(FIND_WORK[store.dialect])).length > 0
