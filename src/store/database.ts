import type { Tables } from './tables.js'

export type Dialect = 'sqlite' | 'postgres'

export type Value = string | number | null

export const dialectOf = (location: string): Dialect => (/^postgres(ql)?:\/\//i.test(location) ? 'postgres' : 'sqlite')

export const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)

export const camelCase = (name: string): string =>
  name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase())

/** Queries that are sent without waiting for each other run in order inside a transaction. */
export interface Connection {
  readonly dialect: Dialect
  /** Each distinct `sql` stays prepared, so values belong in `parameters`. Columns come back in camelCase. */
  query<Row>(sql: string, parameters?: readonly Value[]): Promise<Row[]>
  /** Calls back once the look-ups that can share a query have been made. */
  whenGathered(send: () => void): void
  /** Every row has the keys of the first. */
  insert(table: keyof Tables, rows: readonly Record<string, Value>[]): Promise<void>
}

let isSending = false

/** Waits for the requests that have just arrived. A look-up that follows from a query just sent has them all with it. */
function afterArrivals(send: () => void): void {
  if (isSending) {
    process.nextTick(send)
    return
  }
  setImmediate(() => {
    isSending = true
    send()
  })
  setImmediate(() => {
    isSending = false
  })
}

/** Inside a transaction locks are held, so nothing is waited for. */
export const gatherer = (inTransaction: boolean): Connection['whenGathered'] =>
  inTransaction ? (send) => process.nextTick(send) : afterArrivals

export interface Lock {
  name: string
  exclusive: boolean
}

export interface Database {
  readonly dialect: Dialect
  /** Each query sees all that was committed when it began. */
  readonly reader: Connection
  /** Takes `locks`, runs `body` and commits at once, durably. A throw rolls back. On SQLite it is the only writer. */
  transaction<Result>(locks: readonly Lock[], body: (tx: Connection) => Promise<Result>): Promise<Result>
  /** Reads one unchanging view, for as long as it takes. */
  snapshot<Result>(body: (view: Connection) => Promise<Result>): Promise<Result>
  /** Makes the settings that change the database itself. Nothing before this call does. */
  prepareForWriting(): Promise<void>
  close(): Promise<void>
}

/** A driver's error, without the row values that drivers put in theirs. */
export class StoreError extends Error {
  override name = 'StoreError'

  constructor(
    message: string,
    readonly code: string,
    /** `refused`: the database works, but would not take that statement's data. */
    readonly kind: 'unavailable' | 'refused' = 'unavailable',
  ) {
    super(message)
  }
}
