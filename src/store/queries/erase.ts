import { sql } from 'kysely'
import { statement } from '../statement.js'
import { pageBy, type Window } from './page.js'

export const selectRunsOfActor = statement(
  ({ dialect }, given: { project: string; actor: string; limit: number }) => sql<{ uid: string }>`
    select uid from runs ${dialect === 'sqlite' ? sql`indexed by runs_by_actor` : sql``}
    where actor = ${given.actor} and project = ${given.project} limit ${given.limit}`,
)

export const selectStepsOfRuns = statement(
  ({ each, lookUp }, { runs, limit }: { runs: string[]; limit: number }) => sql<{ uid: string }>`
    select steps.uid from ${each(runs, 'wanted')} ${lookUp('steps', sql`steps.run = wanted.value`)} limit ${limit}`,
)

const lastActiveAt = sql<number>`
  (select created_at from ledger_entries where ledger_entries.run = runs.uid order by seq desc limit 1)`

export const selectActivity = statement(({ db }, given: Window & { project: string }) =>
  db
    .selectFrom('runs')
    .select(['seq', 'uid', 'createdAt', lastActiveAt.as('lastActiveAt')])
    .where('project', '=', given.project)
    .$call(pageBy('seq', given)),
)

export const selectRunToErase = statement(
  (_, { uid }: { uid: string }) => sql<{ lastActiveAt: number; entries: number }>`
    select ${lastActiveAt} as last_active_at, (select count(*) from ledger_entries where run = runs.uid) as entries
    from runs where uid = ${uid}`,
)

export const dropBody = statement(({ db }, { seq }: { seq: number }) =>
  db.updateTable('ledgerEntries').set({ body: sql`null` }).where('seq', '=', seq),
)

export const selectHasBody = statement(({ db }, { seq }: { seq: number }) =>
  db.selectFrom('ledgerEntries').select('seq').where('seq', '=', seq).where('body', 'is not', null),
)
