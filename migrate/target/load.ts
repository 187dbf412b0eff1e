import { pipeline } from 'node:stream/promises'
import { codeOf } from '../../src/network/postgres/server.js'
import type { Database } from '../../src/sqlite/driver.js'
import { upgradeStatements } from '../../src/store/migrations/index.js'
import type { PostgresSession } from '../../src/store/scrub/postgres-session.js'
import { quoted } from '../../src/store/scrub/raw-columns.js'
import { Refusal } from '../../src/store/scrub/refusal.js'
import type { ProgressBar } from '../progress.js'
import { Summariser, type TableSummary } from '../rows.js'
import { lastIdOf, readBatches, refuseUnfitValue } from '../source/read.js'
import type { Schema, Table } from '../source/schema.js'
import { COPY_HEADER, COPY_TRAILER, encodeBatch } from './encode.js'

/** A key or an index, which is far quicker to build after the load than during it. */
interface Deferred {
  table: string
  drop: string
  create: string
}

// In the order in which they can be made: a foreign key needs its index.
const FIND_DEFERRED = `
  with own as (select oid as id, relname from pg_class where oid::regclass::text = any(string_to_array($1, ',')))
  select relname as table, format('alter table %I drop constraint %I', relname, conname) as drop,
      format('alter table %I add constraint %I %s', relname, conname, pg_get_constraintdef(oid)) as create,
      contype = 'f' as is_last
    from pg_constraint join own on id = conrelid where contype in ('p', 'u', 'f')
  union all select relname, format('drop index %s', indexrelid::regclass), pg_get_indexdef(indexrelid), false
    from pg_index join own on id = indrelid
    where not exists (select from pg_constraint where conindid = indexrelid and contype <> 'f')
  order by is_last, 1`

/** Makes the tables, empty and without indexes. Returns what `completeTables` must add. */
export async function createBareTables({ query }: PostgresSession, { version, tables }: Schema): Promise<Deferred[]> {
  await query(upgradeStatements('postgres', 0, version).join(';\n'))
  const deferred = await query<Deferred>(FIND_DEFERRED, [tables.map(({ name }) => name).join()])
  await query(
    [...deferred.map(({ drop }) => drop).reverse(), `truncate ${tables.map(({ name }) => quoted(name))}`].join(';\n'),
  )
  return deferred
}

/** Errors about the data are the source's fault. Their messages may quote a row, so only names are passed on. */
const refuseBadRow = (table: string) => (error: Record<string, string | undefined>) => {
  if (!/^(2[23]\w{3}|54000)$/.test(codeOf(error))) throw error
  const rule = error.constraint_name ?? error.column_name ?? `SQLSTATE ${codeOf(error)}`
  const fault = codeOf(error) === '54000' ? 'is too long for an index' : 'breaks a rule of the store'
  throw new Refusal(
    `A row of ${table} ${fault} (${rule}), so Postgres can't hold it. ` +
      'Correct or erase that row in the source, then migrate again.',
  )
}

/** Returns the summary of what was read from the source. */
export async function copyTable(
  db: Database,
  { sql, query }: PostgresSession,
  table: Table,
  key: string,
  progress: ProgressBar,
): Promise<TableSummary> {
  const summariser = new Summariser(key)
  let isFit = true
  function* chunks(): Generator<Buffer> {
    yield COPY_HEADER
    for (const batch of readBatches(db, table)) {
      const chunk = encodeBatch(batch, table.columns)
      isFit = chunk !== undefined
      if (!chunk) break
      summariser.add(batch)
      progress.advance(table.name, batch.rows)
      yield chunk
    }
    yield COPY_TRAILER
  }
  const columns = table.columns.map(({ name }) => quoted(name))
  const copy = `copy ${quoted(table.name)} (${columns}) from stdin (format binary, freeze)`
  await pipeline(chunks(), await sql.unsafe(copy).writable()).catch(refuseBadRow(table.name))
  if (!isFit) throw refuseUnfitValue(db, table)
  const lastId = lastIdOf(db, table)
  if (table.serial && lastId > 0n) {
    await query('select setval(pg_get_serial_sequence($1, $2), $3::text::bigint)', [
      table.name,
      table.serial,
      `${lastId}`,
    ])
  }
  return summariser.finish()
}

export async function completeTables({ query }: PostgresSession, deferred: Deferred[], progress: ProgressBar) {
  progress.begin('Indexing', deferred.length)
  for (const { table, create } of deferred) {
    await query(create).catch(refuseBadRow(table))
    progress.advance(table, 1)
  }
}
