import { sql } from 'kysely'
import type { Connection } from '../database.js'
import { first, statement } from '../statement.js'
import type { Row } from '../tables.js'
import { pageBy, type Window } from './page.js'

export type StepRow = Row<'steps'>

const selectStep = statement(({ db }, { project, id }: { project: string; id: string }) =>
  db.selectFrom('steps').selectAll().where('project', '=', project).where('id', '=', id),
)

export const findStep = (connection: Connection, project: string, id: string) =>
  first(selectStep(connection, { project, id }))

export const selectStepUids = statement(
  ({ each, lookUp }, { project, ids }: { project: string; ids: string[] }) => sql<Pick<StepRow, 'uid'>>`
    select steps.uid
    from ${each(ids, 'wanted')} ${lookUp('steps', sql`steps.project = ${project} and steps.id = wanted.value`)}`,
)

export const selectStepsByUid = statement(
  ({ each, lookUp }, { uids }: { uids: string[] }) => sql<StepRow & { runId: string }>`
    select steps.*, runs.id as run_id
    from ${each(uids, 'wanted')} ${lookUp('steps', sql`steps.uid = wanted.value`)} ${lookUp('runs', sql`runs.uid = steps.run`)}`,
)

export const selectStepsOfRun = statement(({ db }, given: Window & { run: string }) =>
  db.selectFrom('steps').selectAll().where('run', '=', given.run).$call(pageBy('ordinal', given)),
)

export const selectOpenSteps = statement(({ db }, { run }: { run: string }) =>
  db
    .selectFrom('steps')
    .select(['uid', 'recordCount'])
    .where('run', '=', run)
    .where('status', '=', 'open')
    .orderBy('ordinal'),
)

export type Namesake = Pick<StepRow, 'uid' | 'name' | 'ordinal'>

/** For each name, the newest step that is not discarded, and all others that were still open when it started. */
export const selectNamesakes = statement(
  ({ each, lookUp }, { run, names, except }: { run: string; names: string[]; except: string }) => sql<Namesake>`
    with newest as materialized (
      select wanted.value as name, (
        select ordinal from steps
        where run = ${run} and name = wanted.value and discard_no is null and uid <> ${except}
        order by ordinal desc limit 1
      ) as ordinal
      from ${each(names, 'wanted')}
    )
    select steps.uid, steps.name, steps.ordinal
    from newest ${lookUp('steps', sql`steps.run = ${run} and steps.name = newest.name`)}
    where steps.discard_no is null and steps.uid <> ${except} and steps.ordinal <= newest.ordinal
      and (steps.closed_after is null or steps.closed_after >= newest.ordinal)`,
)
