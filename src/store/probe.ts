import { randomBytes } from 'node:crypto'
import { sql } from 'kysely'
import type { Database } from './database.js'
import { statement } from './statement.js'

/** Anyone may ask whether the gateway is ready, so one result serves all who ask within this time. */
const REUSE_MS = 1000
/** A full disk still takes a small row into a page that has room. This much, and random, needs new pages. */
const LARGE_BYTES = 128 * 1024

const insertRow = statement(
  (_, { body }: { body: string }) => sql<{ seq: number }>`
    insert into ledger_entries (project, body, leaf, created_at) values ('', ${body}, '', 0) returning seq`,
)

const deleteRow = statement(({ db }, { seq }: { seq: number }) => db.deleteFrom('ledgerEntries').where('seq', '=', seq))

/**
 * Tells whether the store takes writes. One transaction adds a row to the table that every write needs, and deletes it
 * again, so no reader ever sees it. It takes no project's lock.
 */
export class WriteProbe {
  #result: Promise<void> | undefined
  #isInDoubt = false

  constructor(private readonly database: Database) {}

  /** From now until one has passed, probes are large. */
  noteFailure(): void {
    this.#isInDoubt = true
  }

  /** Rejects with the store's error. */
  check(): Promise<void> {
    this.#result ??= this.#write().finally(() => setTimeout(() => (this.#result = undefined), REUSE_MS).unref())
    return this.#result
  }

  async #write(): Promise<void> {
    const isLarge = this.#isInDoubt
    const body = isLarge ? randomBytes(LARGE_BYTES).toString('base64') : ''
    await this.database.transaction([], async (tx) => {
      for (const row of await insertRow(tx, { body })) await deleteRow(tx, row)
    })
    if (isLarge) this.#isInDoubt = false
  }
}
