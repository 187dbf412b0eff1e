import { connectSqlite, type Database, isSqliteError, type Statement } from '../../sqlite/driver.js'
import { camelCase, type Value } from '../database.js'

export interface Command {
  sql: string
  /** The statement runs once for each of these. */
  runs: readonly (readonly Value[])[]
}

export interface Outcome {
  columns: string[]
  rows: Value[][]
}

export const NO_ROWS: Outcome = { columns: [], rows: [] }

/** One SQLite connection, with its prepared statements. */
export class Session {
  readonly #db: Database
  readonly #prepared = new Map<string, { statement: Statement<Value[], Value[]>; columns: string[] }>()

  constructor(file: string, busyTimeoutMs: number) {
    this.#db = connectSqlite(file, { fileMustExist: true, timeout: busyTimeoutMs })
  }

  get inTransaction(): boolean {
    return this.#db.inTransaction
  }

  run({ sql, runs }: Command): Outcome {
    const { statement, columns } = this.#prepared.get(sql) ?? this.#prepare(sql)
    if (statement.reader) return { columns, rows: statement.all(...(runs[0] ?? [])) }
    for (const values of runs) statement.run(...values)
    return { columns, rows: [] }
  }

  close(): void {
    this.#db.close()
  }

  #prepare(sql: string) {
    // SQLite plans with the value of a bare `limit ?`, and so would compile the statement again for every run.
    const statement = this.#db.prepare<Value[], Value[]>(sql.replaceAll('limit ?', 'limit cast(? as integer)'))
    const columns = statement.reader ? statement.raw().columns() : []
    const prepared = { statement, columns: columns.map(({ name }) => camelCase(name)) }
    // Some pragmas act when they are prepared, not when they run.
    if (!sql.startsWith('pragma')) this.#prepared.set(sql, prepared)
    return prepared
  }
}

/** Arrays are cheaper than objects to get from the driver, and to pass between threads. */
export function toRows<Row>({ columns, rows }: Outcome): Row[] {
  return rows.map((values) => {
    const row: Record<string, unknown> = {}
    for (let index = 0; index < columns.length; index++) row[columns[index] as string] = values[index]
    return row as Row
  })
}

export interface Failure {
  code: string
  message: string
}

export const describeFailure = (error: unknown): Failure => ({
  code: isSqliteError(error) ? error.code : 'SQLITE_MISUSE',
  message: error instanceof Error ? error.message : String(error),
})
