import { type RawBuilder, sql } from 'kysely'
import type { Edge } from '../../protocol/facts.js'
import type { Run, Source } from '../../protocol/types.js'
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
const selectSteps = (
  builder: Builder,
  from: RawBuilder<unknown>,
  isWanted: RawBuilder<unknown>,
  limit: number,
) => sql<LineageRow>`
  select wanted.asker, steps.seq, steps.uid, steps.id, steps.name, steps.run, steps.ordinal, steps.status, steps.epoch,
    steps.discard_no, steps.output_sha256, runs.status as run_status,
    edges.parent, edges.through_step, edges.through_discard, edges.fault
  from ${from}
  ${builder.lookUp('steps', isWanted)}
  ${builder.lookUp('runs', sql`runs.uid = steps.run`)}
  ${edgesOfSteps(builder)}
  limit ${limit}`

const gatheredSteps = (fields: string[], isWanted: RawBuilder<unknown>) =>
  gathered(fields, (builder, { table, limit }) => selectSteps(builder, table, isWanted, limit))

const selectById = gatheredSteps(['project', 'id'], sql`steps.project = wanted.project and steps.id = wanted.id`)

const selectByUid = gatheredSteps(['uid'], sql`steps.uid = wanted.uid`)

const selectStretch = gatheredSteps(
  ['run', 'low', 'high'],
  sql`steps.run = wanted.run and steps.ordinal between cast(wanted.low as bigint) and cast(wanted.high as bigint)`,
)

/** Follows edges from their column `from` to their column `to`, to the end. */
const gatheredWalk = (from: 'step' | 'parent', to: 'step' | 'parent') =>
  gathered(['uid'], (builder, { table, limit }) => {
    const [start, end] = [sql.ref(`edges.${from}`), sql.ref(`edges.${to}`)]
    return sql<LineageRow>`
      with recursive reached(asker, uid) as (
        select wanted.asker, steps.uid from ${table} ${builder.lookUp('steps', sql`steps.uid = wanted.uid`)}
        union
        select reached.asker, ${end} from reached ${builder.lookUp('edges', sql`${start} = reached.uid`)} where ${end} is not null
      )
      ${selectSteps(builder, sql`reached as wanted`, sql`steps.uid = wanted.uid`, limit)}`
  })

const walkUp = gatheredWalk('step', 'parent')
const walkDown = gatheredWalk('parent', 'step')

const asKeys = (uids: Iterable<string>) => [...new Set(uids)].map((uid) => ({ uid }))

/** Adds the rows of steps that are new, up to `limit` rows in all. */
function joined(rows: LineageRow[], more: LineageRow[], limit: number): LineageRow[] {
  if (more.length === 0) return rows
  // Rows that were cut off stay in the count, so that the caller sees the limit was reached.
  const known = new Set(more.length < limit ? rows.map(({ uid }) => uid) : [])
  return rows.concat(more.filter(({ uid }) => !known.has(uid))).slice(0, limit)
}

/** A recursive query is costly to start, so it is left out where no parent is missing. */
async function withAncestors(connection: Connection, rows: LineageRow[], limit: number): Promise<LineageRow[]> {
  const known = new Set(rows.map(({ uid }) => uid))
  const missing = rows.flatMap(({ parent }) => (parent === null || known.has(parent) ? [] : parent))
  if (missing.length === 0 || rows.length >= limit) return rows
  return joined(rows, await walkUp(connection, asKeys(missing), { limit }), limit)
}

interface Bounded {
  limit: number
}

/** The steps with these ids or uids, and their ancestors by direct edges. `limit` rows mean that there may be more. */
export async function selectAncestry(
  connection: Connection,
  { project, ids, uids, limit }: Bounded & { project: string; ids: string[]; uids: string[] },
) {
  const [named, others] = await Promise.all([
    ids.length > 0
      ? selectById(
          connection,
          [...new Set(ids)].map((id) => ({ project, id })),
          { limit },
        )
      : [],
    uids.length > 0 ? selectByUid(connection, asKeys(uids), { limit }) : [],
  ])
  return withAncestors(connection, joined(named, others, limit), limit)
}

/** A stretch of a run's steps, and their ancestors by direct edges. */
export async function selectAncestryOfStretch(
  connection: Connection,
  { run, after, through, limit }: Bounded & { run: string; after: number; through: number },
) {
  const options = { limit, alone: through - after > MAX_SHARED_KEYS }
  return withAncestors(
    connection,
    await selectStretch(connection, [{ run, low: after + 1, high: through }], options),
    limit,
  )
}

/** The steps with these uids, and their descendants by direct edges. */
export const selectProgeny = (connection: Connection, { uids, limit }: Bounded & { uids: string[] }) =>
  walkDown(connection, asKeys(uids), { limit, alone: true })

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
