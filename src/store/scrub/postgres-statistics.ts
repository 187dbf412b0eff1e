// ANALYZE copies sample values into two catalogs, and a dropped column's samples stay in their files as dead rows.
import { setTimeout as sleep } from 'node:timers/promises'
import type { PostgresSession } from './postgres-session.js'

const CATALOGS = ['pg_catalog.pg_statistic', 'pg_catalog.pg_statistic_ext_data']
const OLD_TRANSACTION_WAIT_MS = 20_000
const POLL_MS = 200

// The samples became dead rows when the table's last column was dropped. A vacuum that froze past that drop has removed them.
const FIND_UNVACUUMED_DROP = `select from pg_class where oid = $1::text::regclass and age(relfrozenxid) >= (
  select min(age(xmin)) from pg_attribute where attrelid = $2::text::regclass and attisdropped and age(xmin) > 0)`

/** Gives the table new files, without dead rows or dropped columns. False if the role may not: Postgres only warns. */
export async function rewrite({ query }: PostgresSession, table: string): Promise<boolean> {
  const fileOf = async () =>
    (await query<{ file: string }>('select pg_relation_filenode($1::text::regclass)::text as file', [table]))[0]?.file
  const before = await fileOf()
  await query(`vacuum full ${table}`)
  return (await fileOf()) !== before
}

/**
 * VACUUM FULL keeps a dead row while an older transaction is open, even one that writes to another database.
 * A plain VACUUM heeds only those of this database, but leaves the bytes: a rewrite must follow.
 */
async function removeDeadSamples({ query }: PostgresSession, catalog: string, table: string): Promise<void> {
  const giveUpAt = performance.now() + OLD_TRANSACTION_WAIT_MS
  while ((await query(FIND_UNVACUUMED_DROP, [catalog, table])).length > 0) {
    if (performance.now() > giveUpAt) {
      throw new Error(
        'The raw columns are dropped, but an older transaction or replication slot keeps samples of them in ' +
          `${catalog}. End it, then scrub again.`,
      )
    }
    await sleep(POLL_MS)
    await query(`vacuum freeze ${catalog}`)
  }
}

/** Erases the samples of the columns dropped from `tables`. Returns a warning for each catalog that the role may not. */
export async function eraseDeadStatistics(session: PostgresSession, tables: string[]): Promise<string[]> {
  const warnings: string[] = []
  for (const catalog of CATALOGS) {
    // The first rewrite shows whether the role has the right: without it, the wait would be in vain.
    if (!(await rewrite(session, catalog))) {
      warnings.push(`Sample values may remain in ${catalog}. As the database's owner, run: VACUUM FULL ${catalog};`)
      continue
    }
    if (tables.length === 0) continue
    for (const table of tables) await removeDeadSamples(session, catalog, table)
    await rewrite(session, catalog)
  }
  return warnings
}
