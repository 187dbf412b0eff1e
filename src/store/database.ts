import type { Tables } from './tables.js'

export type Dialect = 'sqlite' | 'postgres'

export type Value = string | number | null

export const isUrl = (location: string): boolean => /^[a-z][\w+.-]+:\/\//i.test(location)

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
  whenBatched(send: () => void): void
  /** Every row has the keys of the first. */
  insert(table: keyof Tables, rows: readonly Record<string, Value>[]): Promise<void>
}

let isSending = false

/**
 * Waits until the requests that arrived in this turn of the event loop have made their look-ups. On SQLite a batch is
 * answered at once, so its requests make their next look-ups together, and those need not wait another turn.
 */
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
export const batchTimer = (inTransaction: boolean): Connection['whenBatched'] =>
  inTransaction ? (send) => process.nextTick(send) : afterArrivals

export interface Lock {
  name: string
  exclusive: boolean
}

export interface Script {
  /** Sends all the statements without waiting. Their results are not available. */
  send(tx: Connection): void
  /** How long they may take before the commit. */
  withinMs: number
  /** As in `RunState`. With it the server itself can tell the time, however long the statements were on their way. */
  clockAheadMs: number
}

export interface Database {
  readonly dialect: Dialect
  /** Each query sees all that was committed when it began. */
  readonly reader: Connection
  /** Takes `locks`, runs `body` and commits at once, durably. A throw rolls back. On SQLite it is the only writer. */
  transaction<Result>(locks: readonly Lock[], body: (tx: Connection) => Promise<Result>): Promise<Result>
  /**
   * A whole transaction in one round trip, which waits for no lock. `prepare` is called when it can be sent. Answers
   * false, with nothing changed, if a lock is taken, a statement fails or the time is up.
   */
  tryAtOnce(locks: readonly Lock[], prepare: () => Promise<Script>): Promise<boolean>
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
