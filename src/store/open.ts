import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs'
import { dirname } from 'node:path'
import { ConfigError } from '../protocol/errors.js'
import { append, toEntry } from './append.js'
import { type Database, dialectOf, isUrl } from './database.js'
import { readVersion, SCHEMA_VERSION, upgradeStatements } from './migrations/index.js'
import { findProject } from './queries/projects.js'
import { needsScrub } from './scrub/raw-columns.js'
import { scrub } from './scrub/scrub.js'
import type { Write } from './write.js'
import { WriteQueue } from './write-queue.js'

export interface Store extends Database {
  /** Every change of state goes through here, so none can miss its ledger entry. */
  write<Result>(work: Write<Result>): Promise<Result>
}

/** A location that may be printed: a URL loses its credentials and parameters. */
function printableLocation(location: string): string {
  if (dialectOf(location) === 'sqlite') return location
  // With an @ after a ?, there is no telling where the password ends.
  return /\?.*@/s.test(location) ? 'postgres://…' : location.replace(/\/\/.*@/s, '//').replace(/\?.*/s, '')
}

async function openDatabase(location: string, mayCreate: boolean): Promise<Database> {
  if (dialectOf(location) === 'postgres')
    return (await import('./postgres/database.js')).openPostgres(location, { mayBeReadOnly: !mayCreate })
  if (!existsSync(location)) {
    if (!mayCreate) throw new Error('the file does not exist')
    mkdirSync(dirname(location), { recursive: true })
    closeSync(openSync(location, 'a', 0o600))
  }
  return (await import('./sqlite/database.js')).openSqlite(location)
}

function refuseNewer(version: number): void {
  if (version <= SCHEMA_VERSION) return
  throw new Error(`it has version ${version}, newer than this release's ${SCHEMA_VERSION}. Upgrade source-recheck`)
}

const upgrade = (database: Database): Promise<void> =>
  database.transaction([{ name: '_schema', exclusive: true }], async (tx) => {
    const version = await readVersion(tx)
    refuseNewer(version)
    for (const sql of upgradeStatements(tx.dialect, version)) await tx.query(sql)
    if (await findProject(tx, 'default')) return
    const fact = { kind: 'project.created', status: 'active', mode: 'enforce', epoch: 1 } as const
    await append(tx, [toEntry(fact, 'default', new Date().toISOString())])
  })

/** The cause of a failure to open, when the first `serve` would mend it. */
export class StoreNotSetUp extends Error {}

async function makeReady(database: Database, mayChange: boolean): Promise<void> {
  const version = await readVersion(database.reader)
  refuseNewer(version)
  if (version < SCHEMA_VERSION && !mayChange) {
    throw new StoreNotSetUp(
      `${version ? 'it is of an older version' : 'it holds no store yet'}. Run "source-recheck serve" on it once`,
    )
  }
  await database.prepareForWriting()
  if (version < SCHEMA_VERSION) await upgrade(database)
}

async function scrubIfNeeded(database: Database, location: string): Promise<void> {
  if (!(await needsScrub(database.reader))) return
  const { warnings } = await scrub(location, { ownSchemaOnly: true })
  for (const warning of warnings) process.emitWarning(warning)
}

/**
 * Opens a SQLite file or a Postgres URL, and creates, upgrades or scrubs the store in it.
 * With `asItIs` the store must exist and be current: for commands that only look.
 */
export async function openStore(location: string, { asItIs = false } = {}): Promise<Store> {
  if (isUrl(location) && dialectOf(location) === 'sqlite') {
    throw new ConfigError('database must be the path of a SQLite file, or a postgres:// URL.')
  }
  let database: Database | undefined
  try {
    database = await openDatabase(location, !asItIs)
    await makeReady(database, !asItIs)
    if (!asItIs) await scrubIfNeeded(database, location)
  } catch (error) {
    await database?.close()
    if (error instanceof ConfigError) throw error
    const reason = (error as Error).message.replace(/\.$/, '')
    throw new Error(`Can't open the store ${printableLocation(location)}: ${reason}.`, { cause: error })
  }
  const queue = new WriteQueue(database)
  return { ...database, write: (write) => queue.add(write) }
}
