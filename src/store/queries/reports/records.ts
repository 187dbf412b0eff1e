import { sql } from 'kysely'
import type { Source } from '../../../protocol/types.js'
import { statement } from '../../statement.js'
import type { Row } from '../../tables.js'
import { type Backwards, newestOf } from './backwards.js'

type Bounded = Pick<Backwards, 'limit'>

export const selectNewestRuns = statement((builder, given: Backwards & { project: string }) =>
  builder.db
    .selectFrom('runs')
    .selectAll()
    .$call(newestOf(builder, 'project', given.project, given)),
)

export type RunHead = Pick<Row<'runs'>, 'uid' | 'id' | 'actor' | 'status'>

export const selectRunHeads = statement(
  ({ each, lookUp }, { uids }: { uids: string[] }) => sql<RunHead>`
    select runs.uid, runs.id, runs.actor, runs.status
    from ${each(uids, 'wanted')} ${lookUp('runs', sql`runs.uid = wanted.value`)}`,
)

/** One row for each receipt. The newest steps come first. */
export const selectSomeHolders = statement(({ db }, given: Bounded & Source & { project: string }) =>
  db
    .selectFrom('receipts')
    .select('step')
    .where('sourceId', '=', given.id)
    .where('provider', '=', given.provider)
    .where('project', '=', given.project)
    .orderBy('step', 'desc')
    .limit(given.limit),
)

const VERSION = ['step', 'record', 'matchMode', 'passage', 'revision', 'sourceHash', 'inputSha256'] as const

export type HeldVersion = Pick<Row<'receipts'>, (typeof VERSION)[number]>

/** As `selectSomeHolders`, with the version in each receipt, from the step with the uid `from` down. */
export const selectSomeVersions = statement(({ db }, given: Bounded & Source & { project: string; from: string }) =>
  db
    .selectFrom('receipts')
    .select(VERSION)
    .where('sourceId', '=', given.id)
    .where('provider', '=', given.provider)
    .where('project', '=', given.project)
    .where('step', '<=', given.from)
    .orderBy('step', 'desc')
    .limit(given.limit),
)

/** The steps that have a watermark at or past one of these steps. */
export const selectStepsAboveAny = statement(
  ({ each, lookUp }, { uids, limit }: Bounded & { uids: string[] }) => sql<{ step: string }>`
    select edges.step
    from ${each(uids, 'wanted')} ${lookUp('steps', sql`steps.uid = wanted.value`)}
    ${lookUp('edges', sql`edges.run = steps.run and edges.through_step >= steps.ordinal`)}
    limit ${limit}`,
)

/** Those of these steps that have edited a source. */
export const selectEditors = statement(
  ({ each }, { uids }: { uids: string[] }) => sql<{ uid: string }>`
    select wanted.value as uid from ${each(uids, 'wanted')}
    where (select 1 from writes where step = wanted.value limit 1) is not null`,
)

export const selectReceiptsOfStep = statement(({ db }, { step, limit }: Bounded & { step: string }) =>
  db.selectFrom('receipts').selectAll().where('step', '=', step).orderBy('record').orderBy('position').limit(limit),
)

export const selectAttemptsOfStep = statement(({ db }, { step, limit }: Bounded & { step: string }) =>
  db
    .selectFrom('contextManifests')
    .select(['id', 'record', 'delivery', 'model', 'promptSha256'])
    .where('step', '=', step)
    .limit(limit),
)

/** Postgres's index has no order within an actor. Read backwards, it gives about the newest first. */
export const selectSomeRunsOfActor = statement(
  ({ dialect }, { project, actor, limit }: Bounded & { project: string; actor: string }) =>
    dialect === 'sqlite'
      ? sql<Row<'runs'>>`select * from runs indexed by runs_by_actor
          where actor = ${actor} and project = ${project} order by seq desc limit ${limit}`
      : sql<
          Row<'runs'>
        >`select * from runs where (actor, project) between (${actor}, ${project}) and (${actor}, ${project})
          order by actor desc, project desc limit ${limit}`,
)

export const selectRevokedActors = statement(
  ({ each, lookUp }, { project, actors }: { project: string; actors: string[] }) => sql<{ actor: string }>`
    select revocations.actor from ${each(actors, 'wanted')}
    ${lookUp('revocations', sql`revocations.project = ${project} and revocations.actor = wanted.value`)}`,
)
