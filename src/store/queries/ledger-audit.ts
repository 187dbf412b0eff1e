// What the audit reads. It trusts no constraint and no index to be in place.
import { sql } from 'kysely'
import { type Connection, snakeCase, type Value } from '../database.js'
import { statement } from '../statement.js'
import type { Tables } from '../tables.js'
import type { EntryRow } from './ledger-entries.js'
import { pageBy } from './page.js'

export type Cells = Record<string, Value>

/** Below every `seq` and index, also one that was tampered with. */
export const BEFORE_ALL = Number.MIN_SAFE_INTEGER

export const selectLedgerNames = statement(
  (_, __: Record<string, never>) => sql<{ project: string }>`
    select project from ledger_entries where run is null union select project from ledger_heads
    union select distinct project from ledger_nodes union select id from projects
    union select project from revocations union select project from members order by 1`,
)

export const selectEntryCounts = statement(
  (_, __: Record<string, never>) => sql<{ project: string; entries: number; sealed: number }>`
    select project, count(*) as entries, count(leaf_index) as sealed from ledger_entries group by project`,
)

export const selectSealedLeaves = statement(({ db }, given: { project: string; after: number; limit: number }) =>
  db
    .selectFrom('ledgerEntries')
    .select(['seq', 'leafIndex', 'leaf'])
    .where('project', '=', given.project)
    .$call(pageBy('leafIndex', given))
    .$narrowType<{ leafIndex: number }>(),
)

export const selectNodeCount = statement(
  (_, { project }: { project: string }) =>
    sql<{ count: number }>`select count(*) as count from ledger_nodes where project = ${project}`,
)

/** All entries that belong to a run, run after run. */
export const selectEntriesByRun = statement(
  (_, { run, seq, limit }: { run: string; seq: number; limit: number }) => sql<EntryRow & { run: string }>`
    select * from ledger_entries where (run, seq) > (${run}, ${seq}) order by run, seq limit ${limit}`,
)

const NOT_BEING_ERASED = sql`(run is null or run not in (select run from erasures))`

export const selectDecisionCount = statement(
  (_, __: Record<string, never>) =>
    sql<{ count: number }>`select count(*) as count from decisions where ${NOT_BEING_ERASED}`,
)

export const selectDecisionRuns = statement(
  (_, __: Record<string, never>) => sql<{ project: string; run: string | null }>`
    select distinct project, run from decisions where ${NOT_BEING_ERASED}`,
)

export const selectDecisionIds = statement(
  (_, { project, run }: { project: string; run: string }) => sql<{ id: string }>`
    select id from decisions where run = ${run} and project = ${project}
    union all select id from decisions where ${run} = '' and run is null and project = ${project}`,
)

export const selectAllKeys = statement(({ db }, _: Record<string, never>) => db.selectFrom('apiKeys').selectAll())

export const selectAllErasures = statement(({ db }, _: Record<string, never>) => db.selectFrom('erasures').selectAll())

/** The rows of `table` that have one of `values` in `column`. */
export function selectRows(view: Connection, table: keyof Tables, column: string, values: string[]): Promise<Cells[]> {
  const list =
    view.dialect === 'sqlite'
      ? 'in (select value from json_each(?))'
      : '= any(array(select json_array_elements_text($1::text::json)))'
  return view.query(`select * from ${snakeCase(table)} where ${column} ${list}`, [JSON.stringify(values)])
}

const lacks = (column: string, table: string, key: string) =>
  `not exists (select 1 from ${table} as other where other.${key} = own.${column})`

const ORPHANS = {
  runs: lacks('uid', 'ledger_entries', 'run'),
  erasures: lacks('run', 'ledger_entries', 'run'),
  steps: lacks('run', 'ledger_entries', 'run'),
  edges: lacks('step', 'steps', 'uid'),
  contextManifests: lacks('step', 'steps', 'uid'),
  receipts: lacks('step', 'steps', 'uid'),
  writes: lacks('step', 'steps', 'uid'),
  mutations: lacks('step', 'steps', 'uid'),
} as const

/** Rows that no run's replay comes across, at most `limit` of each table. */
export async function* selectOrphans(view: Connection, limit: number): AsyncGenerator<[keyof Tables, Cells]> {
  for (const [table, condition] of Object.entries(ORPHANS)) {
    const rows = await view.query<Cells>(`select * from ${snakeCase(table)} as own where ${condition} limit ${limit}`)
    for (const row of rows) yield [table as keyof Tables, row]
  }
}
