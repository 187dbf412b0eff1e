// Writes happen on this thread, so that waiting for a lock or a disk holds up no deadline.
import { parentPort, workerData } from 'node:worker_threads'
import { type Command, describeFailure, type Failure, type Outcome, Session } from './session.js'

export type Order = (Command & { needsTransaction: boolean })[] | 'close'
export type Answer = (Outcome | Failure)[]

const BUSY_TIMEOUT_MS = 3000

let session: Session | undefined

function carryOut(command: Command & { needsTransaction: boolean }): Outcome | Failure {
  try {
    session ??= new Session(workerData as string, BUSY_TIMEOUT_MS)
    // After some errors SQLite rolls back by itself. What was sent behind them must not commit on its own.
    if (command.needsTransaction && !session.inTransaction)
      return { code: 'SQLITE_ABORT', message: 'the transaction has ended' }
    return session.run(command)
  } catch (error) {
    return describeFailure(error)
  }
}

parentPort?.on('message', (order: Order) => {
  if (order !== 'close') return parentPort?.postMessage(order.map(carryOut) satisfies Answer)
  session?.close()
  parentPort?.close()
})
