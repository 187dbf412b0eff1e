import { accessSync, constants, realpathSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { limits } from '../../../protocol/limits.js'
import { connectSqlite, type Database, DriverError, isSqliteError } from '../../../sqlite/driver.js'
import type { EntryOf } from '../../config.js'
import { type Place, type ProviderDriver, type ProviderError, unavailable } from '../../driver.js'
import type { RecheckRequest } from '../../provider.js'
import { bind } from './placeholders.js'
import { DESCRIBING_COLUMNS, noIdColumn, type Row, RowReadings } from './rows.js'

const BUSY_TIMEOUT_MS = 500
const NO_WAL_FILES = ['SQLITE_CANTOPEN', 'SQLITE_READONLY_DIRECTORY', 'SQLITE_READONLY_CANTINIT']
const NUMBER = /^-?\d+(\.\d+(e[+-]\d+)?)?$/

type Value = string | number | bigint

/** A double can't hold every 64-bit integer. */
const asNumber = (id: string): Value =>
  id.includes('.') || BigInt.asIntN(64, BigInt(id)) !== BigInt(id) ? Number(id) : BigInt(id)

function isWritable(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK)
    return true
  } catch {
    return false
  }
}

const quoted = (name: string, mark: string) => mark + name.replaceAll(mark, mark + mark) + mark

function columnValue(name: string): string {
  const column = quoted(name, '"')
  return `iif(typeof(${column}) = 'blob', '\\x' || lower(hex(${column})), ${column})`
}

/** The database renders each row and measures it, so that one past the limit never leaves it. */
function rendering(query: string, names: string[]): string {
  // SQLite keeps the case of a name, but ignores it: "AS Allowed" must not be taken for content.
  const columns = names.map((name) => name.toLowerCase())
  if (!columns.includes('id')) throw noIdColumn()
  const others = names.filter((name) => !DESCRIBING_COLUMNS.includes(name.toLowerCase()))
  const pairs = others.map((name) => `${quoted(name, "'")}, ${columnValue(name)}`)
  const body = others.join().toLowerCase() === 'text' ? columnValue('text') : `json_object(${pairs.join(', ')})`
  return `
    select id, revision, allowed, octet_length(body) as size,
           iif(octet_length(body) <= ${limits.maxSourceBytes}, body, null) as body
    from (select cast(id as text) as id, cast(${body} as text) as body,
                 ${columns.includes('revision') ? 'cast(revision as text)' : 'null'} as revision,
                 ${columns.includes('allowed') ? 'allowed is 1' : '1'} as allowed
          from (${query}))`
}

/** Synchronous, so it runs in a child process. The file is opened for each request: it may have been replaced. */
export function openSqlite(entry: EntryOf<'sql'>, { baseDir }: Place): ProviderDriver {
  const file = resolve(baseDir, entry.database)

  function connect(): Database {
    try {
      return connectSqlite(file, { readonly: true, fileMustExist: true, timeout: BUSY_TIMEOUT_MS })
    } catch (error) {
      if (error instanceof DriverError)
        throw unavailable("The provider's SQLite driver can't be loaded.", error.message)
      throw unavailable("The provider's database can't be opened.", `Create ${file}, or correct the key "database".`)
    }
  }

  function errorOf(error: Error & { code: string }): ProviderError {
    if (NO_WAL_FILES.includes(error.code) && !isWritable(dirname(realpathSync(file))))
      return unavailable(
        "The provider's database is in WAL mode in a read-only folder, where SQLite can't create its -wal and -shm files.",
        'Let the gateway write to that folder, keep a writer connected, or run "pragma journal_mode = delete".',
      )
    return unavailable(`The provider's query failed (${error.code}).`, `SQLite says: ${error.message}.`)
  }

  return {
    async recheck(request, context) {
      const readings = new RowReadings(request.sources, context)
      const database = connect()

      async function select(sources: RecheckRequest['sources'], asValue: (id: string) => Value): Promise<void> {
        const { text, values } = bind(entry.query, { ...request, sources }, () => '?')
        const ids = new Set(sources.map(({ id }) => id))
        const columns = database.prepare(`select * from (${text})`).columns()
        const names = columns.map(({ name }) => name)
        const statement = database.prepare<Value[], Row & { body: string }>(rendering(text, names))
        for (const row of statement.iterate(
          ...values.map(({ name, value }) => (name === 'ids' ? asValue(value) : value)),
        )) {
          if ((row.id !== null && !ids.has(row.id)) || !readings.admit(row)) continue
          await context.hold(row.size ?? 0)
          await readings.fill(row, Buffer.from(row.body))
        }
      }

      try {
        await select(request.sources, String)
        // SQLite converts text to a number only for a column with a numeric type, which a computed column lacks too.
        const numeric = request.sources.filter(({ id }) => NUMBER.test(id) && !readings.has(id))
        if (numeric.length > 0) await select(numeric, asNumber)
        return readings.all()
      } catch (error) {
        throw isSqliteError(error) ? errorOf(error) : error
      } finally {
        database.close()
      }
    },
  }
}
