import { createRequire } from 'node:module'
import { dirname } from 'node:path'
import type Sqlite from 'better-sqlite3'

export type { Database, Statement } from 'better-sqlite3'

/** SQLite can't be used with this installation. The message names the cause, and the command that mends it. */
export class DriverError extends Error {
  override name = 'DriverError'
}

interface Driver {
  name: string
  major: number
  ifAbsent: string
  /** The package's own script. `npm run` runs it even where `npm rebuild` is barred from doing so. */
  buildScript: string
}

/** Prebuilt. It is bundled, because npm runs node-gyp on a copy that it installs from a lock file. */
const CURRENT: Driver = {
  name: 'better-sqlite3-13',
  major: 13,
  ifAbsent: 'Run `npm install` again.',
  buildScript: 'build-release',
}

/** Its install script downloads or compiles it. It can abort the process on Node 24.19 and later. */
const LEGACY: Driver = {
  name: 'better-sqlite3',
  major: 12,
  ifAbsent: 'Run `npm install better-sqlite3@12`, or use Node 22.14 or later.',
  buildScript: 'install',
}

/** Node has it from 22.14. On an older Node, loading version 13 is a segmentation fault. */
const NODE_API_OF_CURRENT = 10

const require = createRequire(import.meta.url)

function folderOf({ name, major, ifAbsent }: Driver): string {
  const needs = `On Node ${process.versions.node}, SQLite needs better-sqlite3 ${major}`
  let manifest: string
  try {
    manifest = require.resolve(`${name}/package.json`)
  } catch (cause) {
    throw new DriverError(`${needs}, which is not installed. ${ifAbsent}`, { cause })
  }
  const { version } = require(manifest) as { version: string }
  if (!version.startsWith(`${major}.`)) throw new DriverError(`${needs}, but ${version} is installed. ${ifAbsent}`)
  return dirname(manifest)
}

function load(): typeof Sqlite {
  const driver = Number(process.versions.napi) >= NODE_API_OF_CURRENT ? CURRENT : LEGACY
  const folder = folderOf(driver)
  try {
    const Database = require(driver.name) as typeof Sqlite
    // The native part is loaded with the first database.
    new Database(':memory:').close()
    return Database
  } catch (cause) {
    const { message } = cause as Error
    const state = /^(Could not locate the bindings file|Cannot find module '.*\.node')/.test(message)
      ? 'is not built'
      : `can't be loaded (${message.split('\nRequire stack')[0]?.replace(/\s+/g, ' ')})`
    const fix = `Run \`npm --prefix "${folder}" run ${driver.buildScript}\` on Node ${process.versions.node}.`
    throw new DriverError(`The native part of better-sqlite3 ${driver.major} ${state}. ${fix}`, { cause })
  }
}

let loaded: typeof Sqlite | undefined

/** The driver is loaded at the first call, so that a gateway on Postgres needs none. */
export function connectSqlite(file: string, options?: Sqlite.Options): Sqlite.Database {
  loaded ??= load()
  return new loaded(file, options)
}

export const isSqliteError = (error: unknown): error is Error & { code: string } =>
  error instanceof Error && error.name === 'SqliteError'
