import type { PendingQuery, Sql } from 'postgres'
import type { Address } from './address.js'
import { codeOf, findServer, type Options, type Search, type Server } from './server.js'

const READ_ONLY = '25006'
const CANCELLED = '57014'
const WENT_SILENT = ['CANCEL_UNANSWERED', 'CONNECTION_DESTROYED']
/** How long work on a server that was left may go on. */
const DRAIN_S = 10
/** After a time-out, nobody waits for a second try. */
const RETRY_WITHIN_MS = 2000

export interface Connected {
  server: Server
  sql: Sql
  /** Every query goes through this, which ends it at `query_timeout` or, if that is safe, when `signal` aborts. */
  limit<Rows extends readonly object[]>(query: PendingQuery<Rows>, signal?: AbortSignal): PendingQuery<Rows>
}

/** Connections to one of an address's hosts. When that host is lost or becomes read-only, all are tried again. */
export class FailoverPool {
  #connecting: Promise<Connected> | undefined
  #connected: Connected | undefined
  readonly #closing = new AbortController()

  constructor(
    private readonly address: Address,
    private readonly search: Search,
    private readonly optionsFor: (server: Server) => Options,
  ) {}

  /** `task` must be safe to run twice: if it finds its host gone, it runs again on the next. */
  async use<Result>(task: (connected: Connected) => Promise<Result>, mayRetry = true): Promise<Result> {
    const startedMs = performance.now()
    const wasConnected = this.#connected !== undefined
    const connected = this.#connected ?? (await this.#connect())
    try {
      return await task(connected)
    } catch (error) {
      this.report(connected, error)
      const hasMoved = wasConnected && this.#connected !== connected
      const hasTime = performance.now() - startedMs < RETRY_WITHIN_MS
      if (mayRetry && hasMoved && hasTime) return this.use(task, false)
      throw error
    }
  }

  /** Tells the pool of an error that work outside `use` has met. */
  report(connected: Connected, error: unknown): void {
    if (connected !== this.#connected) return
    const { sql } = connected
    const code = codeOf(error)
    const isCutOff = sql.stats.connections === 0
    // A caller that gave up early says nothing about the host, so ask again with more patience.
    if (isCutOff && code === CANCELLED) connected.limit(sql.unsafe('select')).catch(() => this.#leave(connected))
    else if (isCutOff || code === READ_ONLY || WENT_SILENT.includes(code)) this.#leave(connected)
  }

  async close(): Promise<void> {
    this.#closing.abort()
    await this.#connecting?.catch(() => {})
    await this.#connected?.sql.end({ timeout: 1 })
  }

  #leave(connected: Connected, drainS = DRAIN_S): void {
    if (connected !== this.#connected || this.#closing.signal.aborted) return
    this.#connected = undefined
    void connected.sql.end({ timeout: drainS })
  }

  /**
   * The driver ends a query with a cancel request, which can crash PgBouncer before 1.21. So behind a pooler a late
   * query is ended by closing the connections, and an abandoned one runs on.
   */
  #open(server: Server): Connected {
    const options = this.optionsFor(server)
    if (!server.isPooled)
      return { server, sql: server.open(options), limit: (query, signal) => (signal ? query.signal(signal) : query) }
    const connected: Connected = {
      server,
      sql: server.open({ ...options, query_timeout: 0 }),
      limit: (query, signal) => {
        signal?.throwIfAborted()
        if (!options.query_timeout) return query
        const timer = setTimeout(() => this.#leave(connected, 1), options.query_timeout * 1000)
        const stop = () => clearTimeout(timer)
        query.then(stop, stop)
        return query
      },
    }
    return connected
  }

  #connect(): Promise<Connected> {
    this.#connecting ??= findServer(this.address, { ...this.search, signal: this.#closing.signal })
      .then((server) => (this.#connected = this.#open(server)))
      .finally(() => (this.#connecting = undefined))
    return this.#connecting
  }
}
