import { type RawBuilder, sql } from 'kysely'
import type { Edge } from '../../protocol/facts.js'
import type { Run, Source } from '../../protocol/shapes.js'
import type { Connection } from '../database.js'
import { gathered, MAX_SHARED_KEYS } from '../gather.js'
import { type Builder, statement } from '../statement.js'
import type { Row } from '../tables.js'

export type StepState = Pick<Row<'steps'>, 'uid' | 'status' | 'epoch'> & { runStatus: Run['status'] }

export type LineageStep = StepState &
  Pick<Row<'steps'>, 'seq' | 'id' | 'name' | 'run' | 'ordinal' | 'discardNo' | 'outputSha256'> & { uses: Edge[] }

/** One row for each edge of a step, or one with no edge. */
export type LineageRow = Omit<LineageStep, 'uses'> &
  Pick<Row<'edges'>, 'parent' | 'throughStep' | 'throughDiscard' | 'fault'>

export function edgeOf({ parent, throughStep, throughDiscard, fault }: LineageRow): Edge | undefined {
  if (parent !== null) return { parent }
  if (throughStep !== null) return { throughStep, throughDiscard: throughDiscard ?? 0 }
  return fault === null ? undefined : { fault }
}

const edgesOfSteps = ({ dialect }: Builder) =>
  dialect === 'sqlite'
    ? sql`left join edges on edges.step = steps.uid`
    : sql`left join lateral (select * from edges where edges.step = steps.uid offset 0) as edges on true`

/** A step's status and its edges come from one statement, so a step seen as closed is seen whole. */
const selectReached = (
  builder: Builder,
  seeds: RawBuilder<unknown>,
  next: RawBuilder<unknown>,
  limit: number,
) => sql<LineageRow>`
  with recursive reached(asker, uid) as (${seeds} union ${next})
  select reached.asker, steps.seq, steps.uid, steps.id, steps.name, steps.run, steps.ordinal, steps.status, steps.epoch,
    steps.discard_no, steps.output_sha256, runs.status as run_status,
    edges.parent, edges.through_step, edges.through_discard, edges.fault
  from reached
  ${builder.lookUp('steps', sql`steps.uid = reached.uid`)}
  ${builder.lookUp('runs', sql`runs.uid = steps.run`)}
  ${edgesOfSteps(builder)}
  limit ${limit}`

const parents = ({ lookUp }: Builder) =>
  sql`select reached.asker, edges.parent from reached ${lookUp('edges', sql`edges.step = reached.uid`)} where edges.parent is not null`

const children = ({ lookUp }: Builder) =>
  sql`select reached.asker, edges.step from reached ${lookUp('edges', sql`edges.parent = reached.uid`)}`

interface Bounded {
  limit: number
}

const selectFromSteps = gathered(['project', 'id', 'uid'], (builder, { table, limit }) => {
  const matching = (condition: RawBuilder<unknown>) =>
    sql`select wanted.asker, steps.uid from ${table} ${builder.lookUp('steps', condition)}`
  const seeds = sql`${matching(sql`steps.project = wanted.project and steps.id = wanted.id`)} union ${matching(sql`steps.uid = wanted.uid`)}`
  return selectReached(builder, seeds, parents(builder), limit)
})

/** The steps with these ids or uids, and their ancestors by direct edges. */
export function selectAncestry(
  connection: Connection,
  { project, ids, uids, limit }: Bounded & { project: string; ids: string[]; uids: string[] },
) {
  const keys = [...ids.map((id) => ({ project, id, uid: null })), ...uids.map((uid) => ({ project, id: null, uid }))]
  return selectFromSteps(connection, keys, { limit })
}

const selectFromStretch = gathered(['run', 'low', 'high'], (builder, { table, limit }) => {
  const isInside = sql`steps.run = wanted.run and steps.ordinal between cast(wanted.low as bigint) and cast(wanted.high as bigint)`
  return selectReached(
    builder,
    sql`select wanted.asker, steps.uid from ${table} ${builder.lookUp('steps', isInside)}`,
    parents(builder),
    limit,
  )
})

/** A stretch of a run's steps, and their ancestors by direct edges. */
export const selectAncestryOfStretch = (
  connection: Connection,
  { run, after, through, limit }: Bounded & { run: string; after: number; through: number },
) =>
  selectFromStretch(connection, [{ run, low: after + 1, high: through }], {
    limit,
    alone: through - after > MAX_SHARED_KEYS,
  })

/** The steps with these uids, and their descendants by direct edges. */
export const selectProgeny = statement((builder, given: Bounded & { uids: string[] }) => {
  const seeds = sql`select 0, steps.uid from ${builder.each(given.uids, 'uid')} ${builder.lookUp('steps', sql`steps.uid = uid.value`)}`
  return selectReached(builder, seeds, children(builder), given.limit)
})

/** The steps of a run that have a watermark at or past an ordinal. */
export const selectStepsAbove = statement(({ db }, { run, ordinal }: { run: string; ordinal: number }) =>
  db.selectFrom('edges').select('step').where('run', '=', run).where('throughStep', '>=', ordinal),
)

/** The steps that recorded a source themselves. */
export const selectHolders = statement(({ db }, given: Bounded & Source & { project: string }) =>
  db
    .selectFrom('receipts')
    .select('step')
    .distinct()
    .where('sourceId', '=', given.id)
    .where('provider', '=', given.provider)
    .where('project', '=', given.project)
    .limit(given.limit),
)

export const selectStepStates = statement(
  ({ each, lookUp }, { uids }: { uids: string[] }) => sql<StepState>`
    select steps.uid, steps.status, steps.epoch, runs.status as run_status
    from ${each(uids, 'wanted')} ${lookUp('steps', sql`steps.uid = wanted.value`)} ${lookUp('runs', sql`runs.uid = steps.run`)}`,
)
