import { setTimeout as sleep } from 'node:timers/promises'
import { yieldIfDue } from '../../runtime/yield.js'
import { batchTimer, type Connection, type Database, type Script, StoreError, snakeCase } from '../database.js'
import { type Command, describeFailure, NO_ROWS, type Outcome, Session, toRows } from './session.js'
import { toStoreError, Writer } from './writer.js'

const BUSY_PAUSE_MS = 10
const BUSY_WAIT_MS = 3000

function connectionOn(run: (command: Command) => Promise<Outcome>, inTransaction = false): Connection {
  return {
    dialect: 'sqlite',
    whenBatched: batchTimer(inTransaction),
    query: async (sql, parameters = []) => toRows(await run({ sql, runs: [parameters] })),
    async insert(table, rows) {
      const columns = Object.keys(rows[0] ?? {})
      await run({
        sql: `insert into ${snakeCase(table)} (${columns.map(snakeCase)}) values (${columns.map(() => '?')})`,
        runs: rows.map((row) => columns.map((column) => row[column] ?? null)),
      })
    },
  }
}

/** SQLite's own waiting would block the event loop. */
async function whenNotBusy<Result>(attempt: () => Result | Promise<Result>): Promise<Result> {
  const giveUpAt = performance.now() + BUSY_WAIT_MS
  for (;;) {
    try {
      return await attempt()
    } catch (error) {
      const failure = error instanceof StoreError ? error : toStoreError(describeFailure(error))
      if (!failure.code.startsWith('SQLITE_BUSY') || performance.now() > giveUpAt) throw failure
      await sleep(BUSY_PAUSE_MS)
    }
  }
}

async function openReader(file: string): Promise<{ session: Session; connection: Connection }> {
  const session = await whenNotBusy(() => new Session(file, 0))
  const connection = connectionOn(async (command) => {
    await yieldIfDue()
    return whenNotBusy(() => session.run(command))
  })
  await connection.query('pragma query_only = on')
  await connection.query('pragma temp_store = memory')
  return { session, connection }
}

/** `file` must exist. */
export async function openSqlite(file: string): Promise<Database> {
  const reader = await openReader(file)
  const writer = new Writer(file)
  const outside = connectionOn((command) => writer.run({ command, needsTransaction: false }))
  const inside = connectionOn((command) => writer.run({ command, needsTransaction: true }), true)
  let lastTransaction: Promise<unknown> = Promise.resolve()

  async function transact<Result>(body: (tx: Connection) => Promise<Result>): Promise<Result> {
    // Not waited for, which saves a trip to the writer. If it fails, so does all that is sent behind it.
    const begun = outside.query('begin immediate')
    begun.catch(() => {})
    try {
      const result = await body(inside)
      await inside.query('commit')
      return result
    } catch (error) {
      await begun
      await inside.query('rollback').catch(() => {})
      throw error
    }
  }

  async function tryAtOnce(prepare: () => Promise<Script>): Promise<boolean> {
    const { send, withinMs } = await prepare()
    const notAfterNs = process.hrtime.bigint() + BigInt(Math.floor(withinMs * 1e6))
    const commands: Command[] = []
    send(
      connectionOn(async (command) => {
        commands.push(command)
        return NO_ROWS
      }),
    )
    return (await writer.run({ commands, notAfterNs })).rows.length > 0
  }

  function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = lastTransaction.then(work)
    lastTransaction = result.catch(() => {})
    return result
  }

  return {
    dialect: 'sqlite',
    reader: reader.connection,
    transaction: (_locks, body) => inTurn(() => transact(body)),
    tryAtOnce: (_locks, prepare) => inTurn(() => tryAtOnce(prepare)),
    async snapshot(body) {
      const { session, connection } = await openReader(file)
      try {
        await connection.query('begin')
        return await body(connection)
      } finally {
        session.close()
      }
    },
    async prepareForWriting() {
      // Changing the journal mode does not wait for a lock, and two first starts may meet here.
      await whenNotBusy(() => outside.query('pragma journal_mode = wal'))
      await outside.query('pragma synchronous = full')
      await outside.query('pragma secure_delete = on')
    },
    async close() {
      await lastTransaction
      // The last connection to close folds the log into the file, which is the writer's job.
      reader.session.close()
      await writer.close()
    },
  }
}
