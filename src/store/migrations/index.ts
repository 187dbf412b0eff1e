import type { Connection, Dialect } from '../database.js'
import { records } from './001-records.js'
import { ledger } from './002-ledger.js'
import { changes } from './003-changes.js'
import { audience } from './004-audience.js'
import { columnTypes } from './column-types.js'

/**
 * A store's version is how many of these it has had. Append; never edit or reorder a released one.
 * They run under the driver's time-outs of a few seconds: one that rewrites a large table must first lift those.
 */
const migrations: ((dialect: Dialect) => string[])[] = [records, ledger, changes, audience]

export const SCHEMA_VERSION = migrations.length

/** The SQL that takes a store from version `from` to version `to`. It belongs in one transaction. */
export function upgradeStatements(dialect: Dialect, from: number, to = SCHEMA_VERSION): string[] {
  const { int, strict } = columnTypes(dialect)
  return [
    ...(from === 0 ? [`create table schema_migrations (version ${int} not null primary key) ${strict}`] : []),
    ...migrations
      .slice(from, to)
      .flatMap((migration, index) => [
        ...migration(dialect),
        `insert into schema_migrations values (${from + index + 1})`,
      ]),
  ]
}

const FIND_VERSIONS = {
  sqlite: "select 1 from sqlite_schema where name = 'schema_migrations'",
  postgres: "select 1 from pg_tables where tablename = 'schema_migrations' and schemaname = current_schema()",
}

/** 0 for a database that is not a store yet. */
export async function readVersion(connection: Connection): Promise<number> {
  if ((await connection.query(FIND_VERSIONS[connection.dialect])).length === 0) return 0
  const [row] = await connection.query<{ version: number | null }>(
    'select max(version) as version from schema_migrations',
  )
  return row?.version ?? 0
}
