import { connectSqlite, type Database } from '../../src/sqlite/driver.js'
import { SCHEMA_VERSION, upgradeStatements } from '../../src/store/migrations/index.js'
import { isRawColumn, PENDING_MARKER } from '../../src/store/scrub/raw-columns.js'
import { Refusal } from '../../src/store/scrub/refusal.js'

export interface Column {
  name: string
  type: 'text' | 'integer'
}

export interface Table {
  name: string
  columns: Column[]
  /** Puts the rows in the same order on both databases. */
  orderBy: string[]
  hasKey: boolean
  /** The column that a sequence fills. */
  serial: string | undefined
}

export interface Schema {
  version: number
  tables: Table[]
}

const LIST_TABLES = `select name, sql from sqlite_schema
  where type = 'table' and name not like 'sqlite\\_%' escape '\\' and name <> '${PENDING_MARKER}' order by name`

const listTables = (db: Database) => db.prepare<[], { name: string; sql: string }>(LIST_TABLES).all()

const listColumns = (db: Database, table: string) =>
  db
    .prepare<[string], { name: string; type: string; pk: number }>(
      'select name, lower(type) as type, pk from pragma_table_xinfo(?)',
    )
    .all(table)

function describeTable(db: Database, { name, sql }: { name: string; sql: string }): Table {
  const found = listColumns(db, name)
  const columns = found.map(({ name: column, type }): Column => {
    if (type !== 'text' && type !== 'integer') throw new Error(`Can't copy ${name}.${column}, of type ${type}.`)
    return { name: column, type }
  })
  const key = found.filter(({ pk }) => pk > 0).sort((a, b) => a.pk - b.pk)
  const orderBy = (key.length > 0 ? key : columns).map((column) => column.name)
  return {
    name,
    columns,
    orderBy,
    hasKey: key.length > 0,
    serial: /\bautoincrement\b/i.test(sql) ? orderBy[0] : undefined,
  }
}

/** The tables that the store's own migrations make, so that none can be forgotten here. */
export function tablesMadeBy(statements: string[]): Table[] {
  const db = connectSqlite(':memory:')
  try {
    for (const statement of statements) db.exec(statement)
    return listTables(db).map((table) => describeTable(db, table))
  } finally {
    db.close()
  }
}

function readVersion(db: Database): number {
  const isStore = listColumns(db, 'schema_migrations').some(({ name }) => name === 'version')
  const version = isStore ? db.prepare('select max(version) from schema_migrations').pluck().get() : undefined
  if (typeof version !== 'number' || version < 1 || db.pragma('encoding', { simple: true }) !== 'UTF-8') {
    throw new Refusal('The source is a SQLite database, but not a source-recheck store. Check the path.')
  }
  if (version <= SCHEMA_VERSION) return version
  throw new Refusal(
    `The source has version ${version}, newer than this release's ${SCHEMA_VERSION}. Upgrade source-recheck.`,
  )
}

/** A table that only one side has stands for all its columns. */
function onlyIn(one: Map<string, string[]>, other: Map<string, string[]>): string[] {
  return [...one].flatMap(([table, columns]) => {
    const known = other.get(table)
    if (!known) return [`table ${table}`]
    return columns.filter((column) => !known.includes(column)).map((column) => `column ${table}.${column}`)
  })
}

/** The schema of the source's own version. Raw columns are no part of it; any other difference is refused. */
export function readSchema(db: Database): Schema {
  const version = readVersion(db)
  const tables = tablesMadeBy(upgradeStatements('sqlite', 0, version))
  const expected = new Map(tables.map(({ name, columns }) => [name, columns.map((column) => column.name)]))
  const actual = new Map(
    listTables(db).map(({ name }) => {
      const columns = listColumns(db, name).map((column) => column.name)
      return [name, columns.filter((column) => !isRawColumn(name, column))]
    }),
  )
  const [unknown, missing] = [onlyIn(actual, expected), onlyIn(expected, actual)]
  if (unknown.length > 0) {
    throw new Refusal(
      `The source holds what is no part of a store, and would be lost: ${unknown.join(', ')}. ` +
        'Make a backup, drop that from the backup, and use the backup as the source.',
    )
  }
  if (missing.length > 0) throw new Refusal(`The source lacks ${missing.join(', ')}. Restore it from a backup.`)
  return { version, tables }
}
