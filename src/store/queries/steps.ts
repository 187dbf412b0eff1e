import { sql } from 'kysely'
import type { Connection } from '../database.js'
import { gathered } from '../gather.js'
import { first, statement } from '../statement.js'
import type { Row } from '../tables.js'
import type { Window } from './page.js'

export type StepRow = Row<'steps'>

const selectById = gathered(
  ['project', 'id'],
  ({ lookUp }, { table }) => sql<StepRow>`
    select wanted.asker, steps.* from ${table} ${lookUp('steps', sql`steps.project = wanted.project and steps.id = wanted.id`)}`,
)

export const findStep = (connection: Connection, project: string, id: string) =>
  first(selectById(connection, [{ project, id }]))

const selectByUid = gathered(
  ['uid'],
  ({ lookUp }, { table }) => sql<StepRow & { runId: string }>`
    select wanted.asker, steps.*, runs.id as run_id
    from ${table} ${lookUp('steps', sql`steps.uid = wanted.uid`)} ${lookUp('runs', sql`runs.uid = steps.run`)}`,
)

export const selectStepsByUid = (connection: Connection, { uids }: { uids: string[] }) =>
  selectByUid(
    connection,
    uids.map((uid) => ({ uid })),
  )

export const stepByUid = (connection: Connection, uid: string) => first(selectByUid(connection, [{ uid }]))

export const selectStepsOfRun = statement(({ db }, { run, after, limit }: Window & { run: string }) =>
  db
    .selectFrom('steps')
    .selectAll()
    .where('run', '=', run)
    .where('ordinal', '>', after)
    .orderBy('ordinal')
    .limit(limit),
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
