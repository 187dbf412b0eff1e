import { type Address, parseAddress } from '../../../network/postgres/address.js'
import { FailoverPool } from '../../../network/postgres/pool.js'
import { NoFittingHost } from '../../../network/postgres/server.js'
import { ConfigError } from '../../../protocol/errors.js'
import type { EntryOf } from '../../config.js'
import {
  type DriverContext,
  errorCode,
  type Outcome,
  outcomes,
  type Place,
  type ProviderDriver,
  ProviderError,
  unavailable,
} from '../../driver.js'
import type { RecheckRequest } from '../../provider.js'
import { UnfitId } from './postgres-cursor.js'
import { Selection } from './postgres-selection.js'
import { BEGIN, becomeActor, NO_PRIVILEGE, type Run, whoAmI } from './postgres-session.js'
import { assertRowSecurity } from './row-security.js'

const MAX_CONNECTIONS = 10
const CONNECT_TIMEOUT_S = 3
const APPLICATION_NAME = 'source-recheck provider'

type Entry = EntryOf<'sql'>

function errorOf(error: unknown): ProviderError {
  if (error instanceof ProviderError) return error
  if (error instanceof NoFittingHost)
    return unavailable(`For the provider's database, ${error.message}.`, 'Correct the key "database".')
  const code = String(errorCode(error))
  // Only the errors of a query's text, its names and its rights are sure to quote no row.
  const fix = /^(42|25|3[DF])/.test(code) ? `Postgres says: ${(error as Error).message}.` : undefined
  const cause = /^[0-9A-Z_]{5,40}$/.test(code) ? ` (${code})` : ''
  return unavailable(`The provider's database failed${cause}.`, fix ?? 'Start it, or correct the key "database".')
}

function addressOf(url: string, { name }: Place): Address {
  try {
    return parseAddress(url)
  } catch (error) {
    if (error instanceof ConfigError) throw new ConfigError(`providers.${name}.database: ${error.message}`)
    throw new ConfigError(`providers.${name}.database is not a valid URL. Percent-encode the user and the password.`)
  }
}

function connect(address: Address): FailoverPool {
  const targets = [address.target ?? 'any']
  return new FailoverPool(address, { targets, applicationName: APPLICATION_NAME, timeoutS: CONNECT_TIMEOUT_S }, () => ({
    max: MAX_CONNECTIONS,
    prepare: false,
    connection: { application_name: APPLICATION_NAME },
    connect_timeout: CONNECT_TIMEOUT_S,
    cancel_timeout: 1,
    query_timeout: 4,
    idle_timeout: 60,
  }))
}

export function openPostgres(entry: Entry, place: Place): ProviderDriver {
  const pool = connect(addressOf(entry.database, place))

  async function transaction<Result>(signal: AbortSignal, body: (run: Run) => Promise<Result>): Promise<Result> {
    const { connection, limit } = await pool.use(async ({ sql, limit }) => ({
      connection: await sql.reserve().signal(signal),
      limit,
    }))
    const run: Run = <Row extends object>(text: string, values: (string | string[])[] = []) =>
      limit(connection.unsafe<Row[]>(text, values), signal)
    try {
      await run(BEGIN)
      return await body(run)
    } finally {
      // Never a commit: a rollback also undoes what the query itself may have set for the session.
      await limit(connection.unsafe('rollback')).catch(() => {})
      connection.release()
    }
  }

  async function query(request: RecheckRequest, context: DriverContext): Promise<Outcome[]> {
    const forbidden = request.sources.map(() => outcomes.forbidden)
    return transaction(context.signal, async (run) => {
      const identity = await becomeActor(run, entry, request.actor)
      if (!identity) return forbidden
      const selection = new Selection(run, entry.query, request, identity.settings)
      try {
        await selection.open()
        // The open cursor has locked its tables, so their policies can't change after this check.
        await assertRowSecurity(run, entry, identity.role)
        return await selection.read(context)
      } catch (error) {
        if (entry.actorRole && errorCode(error) === NO_PRIVILEGE) return forbidden
        throw error
      }
    })
  }

  /** The query may not have been tried: `doctor` may have no role, and its id may not fit the column. */
  async function inspect(run: Run): Promise<string[]> {
    await assertRowSecurity(run, entry, entry.actorRole ? '' : (await whoAmI(run)).role)
    return []
  }

  return {
    async recheck(request, context) {
      for (let sources = request.sources; sources.length > 0; ) {
        const outcome = await query({ ...request, sources }, context).catch((error) => {
          if (error instanceof UnfitId) return error
          throw errorOf(error)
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
    warnings: (signal) => transaction(signal, inspect).catch((error) => Promise.reject(errorOf(error))),
    close: () => pool.close(),
  }
}
