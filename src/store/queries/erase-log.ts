import { setTimeout as sleep } from 'node:timers/promises'
import type { Database } from '../database.js'
import { Writer } from '../sqlite/writer.js'

const TRIES = 10
/** Gates can't write while a try waits for a reader. */
const WAIT_MS = 25
const PAUSE_MS = 50

/**
 * SQLite zeroes deleted rows only in its log. Their bytes stay in the file, and earlier in the log, until that is
 * folded in and emptied. Gives up beside a long reader, such as an audit.
 */
export async function emptySqliteLog({ dialect, reader }: Database, signal: AbortSignal): Promise<void> {
  if (dialect !== 'sqlite') return
  const [main] = await reader.query<{ file: string }>("select file from pragma_database_list where name = 'main'")
  if (!main) return
  // On a thread of its own: this waits for the disk, and can't be part of a transaction.
  const thread = new Writer(main.file)
  const run = (sql: string) => thread.run({ command: { sql, runs: [[]] }, needsTransaction: false })
  try {
    await run(`pragma busy_timeout = ${WAIT_MS}`)
    for (let tries = 0; tries < TRIES && !signal.aborted; tries++) {
      const [isBusy] = (await run('pragma wal_checkpoint(truncate)')).rows[0] ?? []
      if (!isBusy) return
      await sleep(PAUSE_MS)
    }
  } finally {
    await thread.close()
  }
}
