import { sql } from 'kysely'
import { statement } from '../statement.js'
import type { Row } from '../tables.js'
import { pageBy, type Window } from './page.js'

export type EntryRow = Row<'ledgerEntries'>

export const selectSealed = statement(({ db }, given: { project: string; from: number; limit: number }) =>
  db
    .selectFrom('ledgerEntries')
    .select(['leafIndex', 'leaf', 'body'])
    .where('project', '=', given.project)
    .where('leafIndex', '>=', given.from)
    .orderBy('leafIndex')
    .limit(given.limit)
    .$narrowType<{ leafIndex: number }>(),
)

export const selectEntriesOfRun = statement(({ db }, given: Window & { run: string }) =>
  db.selectFrom('ledgerEntries').selectAll().where('run', '=', given.run).$call(pageBy('seq', given)),
)

/** The entries of a ledger that belong to no run. */
export const selectEntriesOfProject = statement(
  ({ dialect }, { project, after, limit }: Window & { project: string }) => sql<EntryRow>`
    select * from ledger_entries ${dialect === 'sqlite' ? sql`indexed by ledger_entries_of_project` : sql``}
    where project = ${project} and run is null and seq > ${after} order by seq limit ${limit}`,
)
