// ANALYZE copies sample values into two catalogs, and a dropped column's samples stay in their files as dead rows.
import { setTimeout as sleep } from 'node:timers/promises'
import type { PostgresSession } from './postgres-session.js'

const CATALOGS = ['pg_catalog.pg_statistic', 'pg_catalog.pg_statistic_ext_data']
const OLD_TRANSACTION_WAIT_MS = 20_000
const POLL_MS = 100

// The samples died with the last drop. A session without a user is autovacuum, which holds nothing back.
const FIND_OLDER = `
  select from (
    select age(backend_xmin) from pg_stat_activity
      where usesysid is not null and (datname = current_database() or datname is null)
    union all select greatest(age(xmin), age(catalog_xmin)) from pg_replication_slots
  ) as horizons
  where age >= (
    select min(age(xmin)) from pg_attribute where attrelid = $1::text::regclass and attisdropped and age(xmin) > 0)`

/** Gives the table new files, without dead rows or dropped columns. False if the role may not: Postgres only warns. */
export async function rewrite({ query }: PostgresSession, table: string): Promise<boolean> {
  const fileOf = async () =>
    (await query<{ file: string }>('select pg_relation_filenode($1::text::regclass)::text as file', [table]))[0]?.file
  const before = await fileOf()
  await query(`vacuum full ${table}`)
  return (await fileOf()) !== before
}

/** Even VACUUM FULL keeps a dead row while a transaction from before its death is open. */
export async function outliveOlderTransactions({ query }: PostgresSession, table: string): Promise<void> {
  const giveUpAt = performance.now() + OLD_TRANSACTION_WAIT_MS
  while ((await query(FIND_OLDER, [table])).length > 0) {
    if (performance.now() > giveUpAt) {
      throw new Error(
        'The raw columns are dropped, but an older transaction or replication slot keeps samples of them in ' +
          'pg_statistic. End it, then scrub again.',
      )
    }
    await sleep(POLL_MS)
  }
}

/** Returns a warning for each catalog that the role may not rewrite. */
export async function eraseDeadStatistics(session: PostgresSession): Promise<string[]> {
  const warnings: string[] = []
  for (const catalog of CATALOGS) {
    if (await rewrite(session, catalog)) continue
    warnings.push(`Sample values may remain in ${catalog}. As the database's owner, run: VACUUM FULL ${catalog};`)
  }
  return warnings
}
