import { resolve } from 'node:path'
import Database from 'better-sqlite3'
import { limits } from '../../../protocol/limits.js'
import type { EntryOf } from '../../config.js'
import { errorCode, type Origin, type Place, unavailable } from '../../origin.js'
import { bind } from './placeholders.js'
import { DESCRIBING_COLUMNS, noIdColumn, type Row, RowReadings } from './rows.js'

const BUSY_TIMEOUT_MS = 500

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
export function openSqlite(entry: EntryOf<'sql'>, { baseDir }: Place): Origin {
  const file = resolve(baseDir, entry.database)

  function connect(): Database.Database {
    try {
      return new Database(file, { readonly: true, fileMustExist: true, timeout: BUSY_TIMEOUT_MS })
    } catch {
      throw unavailable("The provider's database can't be opened.", `Create ${file}, or correct the key "database".`)
    }
  }

  return {
    async recheck(request, work) {
      const { text, values } = bind(entry.query, request, () => '?')
      const readings = new RowReadings(request.sources, work)
      const database = connect()
      try {
        const columns = database.prepare(`select * from (${text})`).columns()
        const names = columns.map(({ name }) => name)
        const statement = database.prepare<string[], Row & { body: string }>(rendering(text, names))
        for (const row of statement.iterate(...values.map(({ value }) => value))) {
          if (!readings.admit(row)) continue
          await work.hold(row.size ?? 0)
          await readings.fill(row, Buffer.from(row.body))
        }
        return readings.all()
      } catch (error) {
        if (!(error instanceof Database.SqliteError)) throw error
        throw unavailable(`The provider's query failed (${errorCode(error)}).`, `SQLite says: ${error.message}.`)
      } finally {
        database.close()
      }
    },
  }
}
