// Writes happen on this thread, so that waiting for a lock or a disk holds up no deadline.
import { parentPort, workerData } from 'node:worker_threads'
import { type Command, describeFailure, type Failure, NO_ROWS, type Outcome, Session } from './session.js'

/** One statement, or a whole transaction. A transaction answers with a row if it has committed. */
export type Task = { command: Command; needsTransaction: boolean } | { commands: Command[]; notAfterNs: bigint }
export type Order = Task[] | 'close'
export type Answer = (Outcome | Failure)[]

const BUSY_TIMEOUT_MS = 3000

let session: Session | undefined

function transactAtOnce(db: Session, commands: Command[], notAfterNs: bigint): Outcome {
  const run = (sql: string) => db.run({ sql, runs: [[]] })
  try {
    run('pragma busy_timeout = 0')
    run('begin immediate')
    for (const command of commands) db.run(command)
    if (process.hrtime.bigint() > notAfterNs) throw new Error('too late')
  } catch {
    // The caller tries again in the ordinary way, which reports what is wrong.
    if (db.inTransaction) run('rollback')
    return NO_ROWS
  } finally {
    run(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}`)
  }
  try {
    run('commit')
    return { columns: [], rows: [[]] }
  } finally {
    if (db.inTransaction) run('rollback')
  }
}

function carryOut(task: Task): Outcome | Failure {
  try {
    session ??= new Session(workerData as string, BUSY_TIMEOUT_MS)
    if ('commands' in task) return transactAtOnce(session, task.commands, task.notAfterNs)
    // After some errors SQLite rolls back by itself. What was sent behind them must not commit on its own.
    if (task.needsTransaction && !session.inTransaction)
      return { code: 'SQLITE_ABORT', message: 'the transaction has ended' }
    return session.run(task.command)
  } catch (error) {
    return describeFailure(error)
  }
}

parentPort?.on('message', (order: Order) => {
  if (order !== 'close') return parentPort?.postMessage(order.map(carryOut) satisfies Answer)
  session?.close()
  parentPort?.close()
})
