import { writeFileSync } from 'node:fs'
import { connectSqlite, type Database, DriverError } from '../sqlite/driver.js'
import { codeOf, WorkflowError } from './errors.js'

/** How long to wait for the lock. Without a wait, two processes that start together could both be refused. */
const CONTENTION_MS = 100

/**
 * Takes the operating system's lock on a file beside the state, through SQLite, since Node has no call for it.
 * Unlike a lock that expires, it ends the moment its process dies, and holds while that process is suspended.
 * The empty file stays: removing it would let two processes lock two different files.
 */
export function lockState(path: string): () => void {
  const lockPath = `${path}.lock`
  let database: Database | undefined
  try {
    // `wx` never opens a file that exists: closing it would release a lock that this process holds.
    writeFileSync(lockPath, '', { flag: 'wx', mode: 0o600 })
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw new WorkflowError(`${lockPath} can't be written (${codeOf(error)}).`)
  }
  try {
    database = connectSqlite(lockPath, { timeout: CONTENTION_MS })
    database.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE')
    return () => database?.close()
  } catch (error) {
    database?.close()
    if (error instanceof DriverError) throw new WorkflowError(`${lockPath} can't be locked. ${error.message}`)
    if (codeOf(error) !== 'SQLITE_BUSY') throw new WorkflowError(`${lockPath} can't be locked (${codeOf(error)}).`)
    throw new WorkflowError(`Another process is working on ${path}. Wait until it ends.`, 'locked')
  }
}
