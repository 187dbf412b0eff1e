import postgres from 'postgres'
import { ConfigError } from '../../../protocol/errors.js'
import { limits } from '../../../protocol/limits.js'
import type { EntryOf } from '../../config.js'
import { errorCode, Fault, invalid, type Origin, outcomes, type Place, unavailable, type Work } from '../../origin.js'
import type { RecheckRequest } from '../../provider.js'
import type { Reading } from '../../reader.js'
import { bind } from './placeholders.js'
import { declareCursor, FIX_SETTINGS, WHO_AM_I } from './postgres-statements.js'
import { type Row, RowReadings } from './rows.js'

const MAX_CONNECTIONS = 10
const NO_PRIVILEGE = '42501'
const NO_SUCH_ROLE = ['22023', '42704']

type Entry = EntryOf<'sql'>
type Run = (text: string, values?: (string | string[])[]) => postgres.PendingQuery<postgres.Row[]>

/** An id that is no value of its column's type, like "abc" for an integer, fails the whole query. */
class UnfitId {
  constructor(readonly id: string) {}
}

/** False if the actor can't be that role. Everything is set for this transaction alone. */
async function becomeActor(run: Run, { actorRole, actorSetting }: Entry, actor: string): Promise<boolean> {
  if (actorSetting) await run('select set_config($1, $2, true)', [actorSetting, actor])
  if (actorRole) {
    try {
      await run("select set_config('role', $1, true)", [actor])
    } catch (error) {
      if ([NO_PRIVILEGE, ...NO_SUCH_ROLE].includes(String(errorCode(error)))) return false
      throw error
    }
  }
  if (!actorRole && !actorSetting) return true
  const [role] = await run(WHO_AM_I)
  // Postgres takes the role "none" for the gateway's own, and cuts a long name short.
  // Roles named pg_… are its own, and some may read every table.
  if (actorRole) return role?.name === actor && !role.bypasses && !actor.startsWith('pg_')
  if (!role?.bypasses) return true
  throw unavailable(
    "The provider's role is not bound by row-level security.",
    'Connect without SUPERUSER or BYPASSRLS.',
  )
}

async function selectRows(run: Run, query: string, request: RecheckRequest, work: Work): Promise<Reading[]> {
  const { text, values } = bind(query, request, (position) => `$${position}`)
  const wantedIds = request.sources.filter(({ content }) => content).map(({ id }) => id)
  await run(declareCursor(text, `$${values.length + 1}`), [...values.map(({ value }) => value), wantedIds]).catch(
    (error) => {
      const position = /^22/.test(error.code) ? /\$(\d+)/.exec(error.where ?? '')?.[1] : undefined
      const bound = values[Number(position) - 1]
      throw bound?.name === 'ids' ? new UnfitId(bound.value) : error
    },
  )
  const [summary] = await run('fetch 1 from found_rows')
  const rows: Row[] = JSON.parse(summary?.body)
  if (rows.length > 2 * limits.maxGateSources) throw invalid('has rows that were not asked for')
  const readings = new RowReadings(request.sources, work)
  // Once the gate is over its limit no later row is admitted, so these are the cursor's next rows.
  const admitted = rows.filter((row) => readings.admit(row))
  if (admitted.length === 0) return readings.all()
  await work.hold(admitted.reduce((sum, { size }) => sum + (size ?? 0), 0))
  const bodies = await run(`fetch ${admitted.length} from found_rows`).raw()
  for (const [index, row] of admitted.entries()) {
    const body = bodies[index]?.[0]
    if (body?.length !== row.size) throw invalid('has a row of another size than it said')
    await readings.fill(row, body)
  }
  return readings.all()
}

function faultOf(error: unknown): Fault {
  if (error instanceof Fault) return error
  const code = String(errorCode(error))
  // Only the errors of a query's text, its names and its rights are sure to quote no row.
  const fix = /^(42|25|3[DF])/.test(code) ? `Postgres says: ${(error as Error).message}.` : undefined
  const cause = /^[0-9A-Z_]{5,40}$/.test(code) ? ` (${code})` : ''
  return unavailable(`The provider's database failed${cause}.`, fix ?? 'Start it, or correct the key "database".')
}

function connect(url: string, { name }: Place): postgres.Sql {
  try {
    const connection = { application_name: 'source-recheck provider' }
    const timeouts = { connect_timeout: 3, cancel_timeout: 1, query_timeout: 4, idle_timeout: 60 }
    return postgres(url, { max: MAX_CONNECTIONS, prepare: false, onnotice: () => {}, connection, ...timeouts })
  } catch {
    throw new ConfigError(`providers.${name}.database is not a valid URL. Percent-encode the user and the password.`)
  }
}

export function openPostgres(entry: Entry, place: Place): Origin {
  const sql = connect(entry.database, place)

  async function query(request: RecheckRequest, work: Work): Promise<Reading[]> {
    const forbidden = request.sources.map(() => outcomes.forbidden)
    const connection = await sql.reserve().signal(work.signal)
    const run: Run = (text, values = []) => connection.unsafe<postgres.Row[]>(text, values).signal(work.signal)
    try {
      await run(`begin read only; ${FIX_SETTINGS}`)
      if (!(await becomeActor(run, entry, request.actor))) return forbidden
      return await selectRows(run, entry.query, request, work)
    } catch (error) {
      if (entry.actorRole && errorCode(error) === NO_PRIVILEGE) return forbidden
      throw error
    } finally {
      // Never a commit: a rollback also undoes what the query itself may have set for the session.
      await connection.unsafe('rollback').catch(() => {})
      connection.release()
    }
  }

  return {
    async recheck(request, work) {
      for (let sources = request.sources; sources.length > 0; ) {
        const outcome = await query({ ...request, sources }, work).catch((error) => {
          if (error instanceof UnfitId) return error
          throw faultOf(error)
        })
        if (outcome instanceof UnfitId) {
          sources = sources.filter(({ id }) => id !== outcome.id)
          continue
        }
        const byId = new Map(sources.map(({ id }, index) => [id, outcome[index]]))
        return request.sources.map(({ id }) => byId.get(id) ?? outcomes.missing)
      }
      return request.sources.map(() => outcomes.missing)
    },
    close: () => sql.end({ timeout: 1 }),
  }
}
