import { accessSync, constants, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { connectSqlite, type Database, isSqliteError } from '../../src/sqlite/driver.js'
import { Refusal } from '../../src/store/scrub/refusal.js'
import { sizeOf } from './file.js'

const BUSY_TIMEOUT_MS = 10_000
/** Time for a server that was just stopped to let go. */
const SERVER_WAIT_MS = 1000
const OTHER_RUN_WAIT_MS = 30_000
const RETRY_MS = 100
/** Each page is read once, so a larger cache would only take memory. */
const CACHE_KIB = 2000

export interface SourceDatabase {
  db: Database
  /** Catches a writer that no lock kept out, as on a read-only file or a file system without locks. */
  assertUnwritten(): void
  release(): void
}

const stampOf = (path: string): string =>
  [path, `${path}-wal`]
    .map((file) => statSync(file, { bigint: true, throwIfNoEntry: false }))
    .map((stats) => (stats?.size ? `${stats.ino} ${stats.size} ${stats.mtimeNs}` : ''))
    .join()

function watchForWrites(path: string): () => void {
  const stamp = stampOf(path)
  return () => {
    if (stampOf(path) !== stamp) throw new Refusal(`${path} was written to meanwhile. Stop the server, then try again.`)
  }
}

function mayWrite(path: string): boolean {
  try {
    for (const each of [path, dirname(path)]) accessSync(each, constants.W_OK)
    return true
  } catch {
    return false
  }
}

/** A read-only store can't be locked. But one without a log is whole, and no server has it open. */
function openIfReadOnly(path: string): SourceDatabase | undefined {
  const assertUnwritten = watchForWrites(path)
  if (mayWrite(path) || sizeOf(`${path}-wal`) !== undefined || sizeOf(`${path}-journal`)) return undefined
  // main.ts turns URIs on.
  const db = connectSqlite(`${pathToFileURL(path)}?immutable=1`, { fileMustExist: true, readonly: true })
  db.pragma(`cache_size = -${CACHE_KIB}`)
  return { db, assertUnwritten, release: () => void db.close() }
}

/** Reads beside a server, if there is one. Releasing it leaves the file and its log as they were. */
export function openShared(path: string): SourceDatabase {
  const readOnlySource = openIfReadOnly(path)
  if (readOnlySource) return readOnlySource
  // The last writer to close folds the log into the file; a mere reader can't remove the empty log that it made.
  const readonly = sizeOf(`${path}-wal`) !== undefined
  const db = connectSqlite(path, { fileMustExist: true, readonly, timeout: BUSY_TIMEOUT_MS })
  db.pragma(`cache_size = -${CACHE_KIB}`)
  return { db, assertUnwritten() {}, release: () => void db.close() }
}

/** Undefined if another process is in the way. */
function tryToRead(path: string, lockingMode: 'exclusive' | 'normal'): Database | undefined {
  const db = connectSqlite(path, { fileMustExist: true, readonly: lockingMode === 'normal', timeout: 0 })
  try {
    db.pragma(`locking_mode = ${lockingMode}`)
    db.exec('begin; select 1 from sqlite_schema limit 1')
    return db
  } catch (error) {
    db.close()
    if (isSqliteError(error) && error.code.startsWith('SQLITE_BUSY')) return undefined
    throw error
  }
}

const served = (path: string) =>
  new Refusal(`${path} is being served, or another program has it open. Stop the server, then migrate again.`)

/** Every open connection to a store holds a shared lock, which the system releases when its process dies. */
async function lock(path: string): Promise<Database> {
  const startedAt = performance.now()
  let hasLetReaderIn = false
  for (;;) {
    const db = tryToRead(path, 'exclusive')
    if (db) return db
    const waitedMs = performance.now() - startedAt
    if (hasLetReaderIn || waitedMs > OTHER_RUN_WAIT_MS) throw served(path)
    // A server lets readers in. Another migration does not, and is worth waiting for.
    if (waitedMs > SERVER_WAIT_MS) hasLetReaderIn = tryToRead(path, 'normal')?.close() !== undefined
    await sleep(RETRY_MS * (0.5 + Math.random()))
  }
}

/** Closing one of these would fold a killed server's log into the file. `process.exit` ends them without that. */
const keptOpen: Database[] = []

/** One snapshot of a store that nobody serves. Unless it is read-only, no server can start on it until `release`. */
export async function openExclusive(path: string): Promise<SourceDatabase> {
  const readOnlySource = openIfReadOnly(path)
  if (readOnlySource) return readOnlySource
  const db = await lock(path)
  db.pragma('query_only = on')
  db.pragma(`cache_size = -${CACHE_KIB}`)
  return {
    db,
    assertUnwritten: watchForWrites(path),
    release: () => void (sizeOf(`${path}-wal`) ? keptOpen.push(db) : db.close()),
  }
}
