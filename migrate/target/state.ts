import type { PostgresSession } from '../../src/store/scrub/postgres-session.js'
import { Refusal } from '../../src/store/scrub/refusal.js'

/** Says which migration filled the target. It is the one table there that is no part of the store. */
export const RECORD_TABLE = 'storage_migrations'

/** The source's fingerprint, and the key of the checksums that went into it. */
interface MigrationRecord {
  key: string
  fingerprint: string
}

const MIGRATE_LOCK = "hashtext('source-recheck'), hashtext('migrate')"

/** For one transaction. Settings that this version of Postgres lacks are left out. */
export const LONG_READ_SETTINGS = `select set_config(name, value, true) from pg_settings join (values
    ('statement_timeout', '0'), ('lock_timeout', '0'), ('transaction_timeout', '0'),
    ('idle_in_transaction_session_timeout', '0'), ('jit', 'off'), ('enable_sort', 'off'), ('row_security', 'off')
  ) as wanted (name, value) using (name)`

// Read committed, so that a run that waited for the lock sees what its holder committed.
const BEGIN = `begin isolation level read committed; ${LONG_READ_SETTINGS};
  set local tcp_keepalives_idle = 30;
  select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`

/** Opens the one transaction, once no other migration is at work on this database. */
export async function beginAlone({ query }: PostgresSession): Promise<void> {
  await query(BEGIN)
  if ((await query(`select where pg_try_advisory_xact_lock(${MIGRATE_LOCK})`)).length > 0) return
  console.error('Waiting for another migration to this target to end.')
  await query(`select pg_advisory_xact_lock(${MIGRATE_LOCK})`)
}

/** Tables and views of the schema that a server would use, without those of extensions. */
export async function listRelations({ query }: PostgresSession): Promise<string[]> {
  const found = await query<{ relname: string }>(`
    select relname from pg_class join pg_namespace on pg_namespace.oid = relnamespace
    where nspname = current_schema() and relkind in ('r', 'p', 'v', 'm', 'f') and not exists (
      select from pg_depend where classid = 'pg_class'::regclass and objid = pg_class.oid and deptype = 'e')
    order by relname`)
  return found.map(({ relname }) => relname)
}

async function checkDatabase({ query }: PostgresSession): Promise<void> {
  const [found] = await query<{ encoding: string; schema: string | null }>(
    "select current_setting('server_encoding') as encoding, current_schema() as schema",
  )
  if (!found?.schema) {
    throw new Error(
      'The role lacks the right to use any schema on its search_path. Create one, or grant it USAGE and CREATE.',
    )
  }
  if (found.encoding === 'UTF8' || found.encoding === 'SQL_ASCII') return
  throw new Refusal(
    `The target's encoding is ${found.encoding}, which can't hold all text. Create it with ENCODING 'UTF8'.`,
  )
}

/** What `id` copied, or undefined for an empty target. Any other target is refused. */
export async function findEarlierRun(session: PostgresSession, id: string): Promise<MigrationRecord | undefined> {
  await checkDatabase(session)
  const relations = await listRelations(session)
  if (relations.length === 0) return undefined
  const wayOut = 'Migrate to a new, empty database.'
  if (relations.includes(RECORD_TABLE)) {
    const [run] = await session.query<MigrationRecord>(
      `select checksum_key as key, fingerprint from ${RECORD_TABLE} where id = $1`,
      [id],
    )
    if (run) return run
    throw new Refusal(`The target holds other data, from a migration with another id. ${wayOut}`)
  }
  const hint = relations.includes('context_manifests') ? ' A server makes these when it first starts.' : ''
  throw new Refusal(
    `The target holds other data, in ${relations.slice(0, 5).join(', ')}${relations.length > 5 ? ' and more' : ''}.${hint} ${wayOut}`,
  )
}

export async function recordRun(
  { query }: PostgresSession,
  id: string,
  { key, fingerprint }: MigrationRecord,
): Promise<void> {
  await query(`create table ${RECORD_TABLE} (
    id text primary key, checksum_key text not null, fingerprint text not null, migrated_at timestamptz not null)`)
  await query(`insert into ${RECORD_TABLE} values ($1, $2, $3, now())`, [id, key, fingerprint])
}
