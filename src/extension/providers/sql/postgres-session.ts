import type postgres from 'postgres'
import { limits } from '../../../protocol/limits.js'
import type { EntryOf } from '../../config.js'
import { errorCode, unavailable } from '../../driver.js'

export const NO_PRIVILEGE = '42501'
const NO_SUCH_ROLE = ['22023', '42704']

export type Run = <Row extends object = postgres.Row>(
  text: string,
  values?: (string | string[])[],
) => postgres.PendingQuery<Row[]>

/** Everything that changes how a value is written as text. */
export const TEXT_SETTINGS = {
  TimeZone: 'UTC',
  DateStyle: 'ISO, YMD',
  IntervalStyle: 'iso_8601',
  extra_float_digits: '1',
  bytea_output: 'hex',
  lc_monetary: 'C',
  lc_numeric: 'C',
  lc_time: 'C',
}

export type Settings = typeof TEXT_SETTINGS

const REQUEST_SETTINGS = {
  statement_timeout: limits.maxDeadlineMs,
  idle_in_transaction_session_timeout: 2 * limits.maxDeadlineMs,
  // The cursor is always read to its end.
  cursor_tuple_fraction: 1,
  // Postgres overrates the look-ups in its catalog, and would take longer to compile them than to run them.
  jit: 'off',
  // When this is off, a policy fails the query with the error for a missing right.
  row_security: 'on',
}

/** Read committed, so that the catalog is seen as it stands once the query has locked its tables. */
export const BEGIN = `begin isolation level read committed read only; select ${Object.entries(REQUEST_SETTINGS)
  .map(([name, value]) => `set_config('${name}', '${value}', true)`)
  .join(', ')}`

/** Calls that apply the `Settings` which the SQL expression `json` holds. */
export const useSettings = (json: string): string =>
  Object.keys(TEXT_SETTINGS)
    .map((name) => `set_config('${name}', ${json}::text::jsonb->>'${name}', true)`)
    .join(', ')

// SET ROLE does not apply a role's own settings, as a login does. One for this database comes before one for all.
const WHO_AM_I = `
  select current_user::text as role, rolsuper or rolbypassrls as bypasses,
    rolcanlogin and rolconnlimit <> 0 and coalesce(rolvaliduntil > now(), true)
      and has_database_privilege(current_database(), 'connect') as "canLogIn",
    (select json_object_agg(name, coalesce((
       select substr(setting, length(name) + 2) from pg_catalog.pg_db_role_setting, unnest(setconfig) setting
       where setrole = me.oid and current_user <> session_user and starts_with(lower(setting), lower(name) || '=')
         and setdatabase in (0, (select oid from pg_catalog.pg_database where datname = current_database()))
       order by setdatabase desc limit 1), current_setting(name)))
     from unnest('{${Object.keys(TEXT_SETTINGS)}}'::text[]) name) as settings
  from pg_catalog.pg_roles me where rolname = current_user`

export interface Identity {
  role: string
  bypasses: boolean
  canLogIn: boolean
  /** The role's own values of the settings that change text. */
  settings: Settings
}

export async function whoAmI(run: Run): Promise<Identity> {
  const [identity] = await run<Identity>(WHO_AM_I)
  if (!identity) throw unavailable("The provider's role no longer exists.", 'Correct the key "database".')
  return identity
}

/** Undefined if the actor can't be that role. Everything is set for this transaction alone. */
export async function becomeActor(run: Run, entry: EntryOf<'sql'>, actor: string): Promise<Identity | undefined> {
  const { actorRole, actorSetting, requireLogin } = entry
  if (actorSetting) await run('select set_config($1, $2, true)', [actorSetting, actor])
  if (!actorRole) {
    const identity = await whoAmI(run)
    if (!actorSetting || !identity.bypasses) return identity
    throw unavailable(
      "The provider's role is not bound by row-level security.",
      'Connect without SUPERUSER or BYPASSRLS.',
    )
  }
  try {
    await run("select set_config('role', $1, true)", [actor])
  } catch (error) {
    if ([NO_PRIVILEGE, ...NO_SUCH_ROLE].includes(String(errorCode(error)))) return undefined
    throw error
  }
  const identity = await whoAmI(run)
  // Postgres takes the role "none" for the gateway's own, and cuts a long name short.
  // Roles named pg_… are its own, and some may read every table.
  if (identity.role !== actor || identity.bypasses || actor.startsWith('pg_')) return undefined
  if (requireLogin && !identity.canLogIn) return undefined
  await run(`select ${useSettings('$1')}`, [JSON.stringify(identity.settings)])
  return identity
}
