// All that bears on a request to a run, read in one statement and so at one moment.
import { type RawBuilder, sql } from 'kysely'
import type { Project } from '../../protocol/types.js'
import { batched } from '../batch.js'
import { type Connection, snakeCase } from '../database.js'
import { type Builder, statement } from '../statement.js'
import type { Row } from '../tables.js'
import { ATTEMPT_COLUMNS, type AttemptRow } from './attempts.js'
import { type LineageStep, type PageSize, parseStep, reachedSteps, walk } from './lineage.js'
import { type Member, membersNamed, membersWithIds } from './members.js'
import type { StepRow } from './steps.js'

/** The ids that a request names. Without `run` it is the step's run, and without `step` the attempt's step. */
export type Target = {
  project: string
  run?: string | undefined
  step?: string | undefined
  attempt?: string | undefined
  /** The request's own audience, as a JSON list of names. */
  audience?: string | undefined
}

export type RunState = Omit<Row<'runs'>, 'seq' | 'labels' | 'createdAt'> &
  Pick<Row<'projects'>, 'mode' | 'epoch' | 'enforce'> & {
    projectStatus: Project['status']
    projectVersion: number
    actorRevoked: 0 | 1
    hasRevokedSources: 0 | 1
    /** The step and the attempt that the target names, if they exist. They may be another run's. */
    step?: (StepRow & { hasUnsettledAttempt: 0 | 1 }) | undefined
    attempt?: AttemptRow | undefined
    /** The audience that the request names, and the one that binds the step. */
    named?: Member[] | undefined
    bound?: Member[] | undefined
    target: Target
    /** By `performance.now()`, just before it was read. */
    readAtMs: number
    /** On Postgres: the server's clock is at least this far ahead of `performance.now()`. */
    clockAheadMs: number
  }

const sameNames = (table: string, columns: string) =>
  Object.fromEntries(columns.split(' ').map((column) => [column, `${table}.${snakeCase(column)}`]))
const exists = (rows: string) => `coalesce((select 1 from ${rows} limit 1), 0)`

const RUN = {
  ...sameNames('runs', 'uid project id actor origin status stepCount discardCount refusals'),
  ...sameNames('projects', 'mode epoch enforce'),
  projectStatus: 'projects.status',
  projectVersion: 'projects.version',
  actorRevoked: exists('revocations where project = runs.project and actor = runs.actor'),
  hasRevokedSources: exists('revocations where project = runs.project and source_id is not null'),
}
const STEP = {
  ...sameNames('steps', 'uid project id run ordinal name status epoch requestSha256 recordCount closedAfter discardNo'),
  ...sameNames('steps', 'seq finishSha256 outputSha256 cited citedOutside onChange audience createdAt'),
  hasUnsettledAttempt: exists("context_manifests where step = steps.uid and delivery in ('attempted', 'unknown')"),
}
const ATTEMPT = sameNames('context_manifests', ATTEMPT_COLUMNS)

/** The table `target`: each key of `wanted`, with the uids of the step and the run that it names. */
const targets = (wanted: RawBuilder<unknown>) => sql`target as (
  select named.*, case
      when run is null then (select run from steps where uid = named.step_uid)
      else (select uid from runs where project = named.project and id = named.run)
    end as run_uid
  from (
    select wanted.*, case
        when step is null then (select step from context_manifests where project = wanted.project and id = wanted.attempt)
        else (select uid from steps where project = wanted.project and id = wanted.step)
      end as step_uid
    from ${wanted}
  ) as named
)`

const CLOCK = { sqlite: '0', postgres: "date_part('epoch', clock_timestamp()) * 1000" }

function states(builder: Builder) {
  const { dialect, lookUp, jsonObject } = builder
  const optional = (key: string, list: string, members: typeof membersNamed) => sql`
    case when ${sql.raw(list)} is null then '' else coalesce(${sql.lit(`,"${key}":`)} || ${members(builder, sql.raw(list))}, '') end`
  return sql<{ json: string }>`
    select target.asker, '{"run":' || ${jsonObject({ ...RUN, clockAheadMs: CLOCK[dialect] })}
      || ${optional('named', 'target.audience', membersNamed)}
      || coalesce((select ',"step":' || ${jsonObject(STEP)} || ${optional('bound', 'steps.audience', membersWithIds)}
        from steps where uid = target.step_uid), '')
      || coalesce((select ',"attempt":' || ${jsonObject(ATTEMPT)} from context_manifests
        where project = target.project and id = target.attempt), '') || '}' as json
    from target ${lookUp('runs', sql`runs.uid = target.run_uid`)} ${lookUp('projects', sql`projects.id = runs.project`)}`
}

const TARGET_FIELDS = ['project', 'run', 'step', 'attempt', 'audience'] as const

const selectState = batched(
  TARGET_FIELDS,
  (builder, { table }) => sql<{ json: string }>`with ${targets(table)} ${states(builder)}`,
)

function parseState(json: string, target: Target, readAtMs: number): RunState {
  const { run, step, attempt, named, bound } = JSON.parse(json)
  return Object.assign(run, {
    step,
    attempt,
    named,
    bound,
    target,
    readAtMs,
    clockAheadMs: run.clockAheadMs - performance.now(),
  })
}

export async function findRunState(connection: Connection, target: Target): Promise<RunState | undefined> {
  const readAtMs = performance.now()
  const [row] = await selectState(connection, target)
  return row && parseState(row.json, target, readAtMs)
}

/** Most lineages fit in this page. On SQLite the event loop waits for it, so even a full one must be quick. */
export const FIRST_PAGE: PageSize = { steps: 500, edges: 128, receipts: 128 }

const selectStateAndSteps = batched([...TARGET_FIELDS, 'ids', 'through'], (builder, { table, limit }) => {
  const { each, lookUp } = builder
  const seeds = sql`
    select target.asker, steps.uid from target cross join ${each(sql`target.ids`, 'listed')}
      ${lookUp('steps', sql`steps.project = target.project and steps.id = listed.value`)}
    union all select asker, step_uid from target where step_uid is not null
    union all select target.asker, steps.uid from target
      ${lookUp('steps', sql`steps.run = target.run_uid and steps.ordinal <= cast(target.through as integer)`)}`
  return sql<{ json: string }>`
    with recursive ${targets(table)}, ${walk(builder, seeds)}
    ${states(builder)} union all ${reachedSteps(builder, sql.lit(FIRST_PAGE.edges), sql.lit(FIRST_PAGE.receipts))}
    limit ${limit}`
})

/** The state, and the first page of the lineage of the target's step and of `uses`: steps' ids, or all of the run's steps. */
export async function findRunStateWithSteps(connection: Connection, target: Target, uses: string[] | 'all') {
  const readAtMs = performance.now()
  const seeds = uses === 'all' ? { ids: '[]', through: FIRST_PAGE.steps } : { ids: JSON.stringify(uses), through: 0 }
  const rows = await selectStateAndSteps(connection, Object.assign(seeds, target), FIRST_PAGE.steps + 1)
  let state: RunState | undefined
  const steps: LineageStep[] = []
  for (const { json } of rows) {
    if (json.startsWith('{')) state = parseState(json, target, readAtMs)
    else steps.push(parseStep(json))
  }
  return state && { state, steps }
}

const FIELDS = ['run', 'version', 'status', 'refusals', 'step_count', 'step', 'record_count']

const selectOutdated = statement(
  ({ lookUp, fail, tuples }, { expected }: { expected: string }) => sql`
    select ${fail('a run has changed; its work is planned again')} from ${tuples(expected, FIELDS)}
    where not exists (
      select 1 from runs ${lookUp('projects', sql`projects.id = runs.project`)}
      where runs.uid = wanted.run and runs.status = wanted.status and coalesce(runs.refusals, '') = wanted.refusals
        and runs.step_count = coalesce(cast(wanted.step_count as bigint), runs.step_count)
        and projects.version = cast(wanted.version as bigint)
    ) or (wanted.step is not null and not exists (
      select 1 from steps where uid = wanted.step and record_count = cast(wanted.record_count as bigint)
    ))`,
)

/**
 * Fails the transaction unless each state is still current. The project's version stands for its mode, epoch, revocations
 * and discards, and a step's record count for its status and attempts. The count of steps matters only to who changes the run.
 */
export function assertCurrent(tx: Connection, states: { state: RunState; changesRun: boolean }[]): Promise<unknown> {
  const expected = states.map(({ state: { uid, projectVersion, status, refusals, stepCount, step }, changesRun }) => [
    uid,
    projectVersion,
    status,
    refusals ?? '',
    changesRun ? stepCount : null,
    step?.uid,
    step?.recordCount,
  ])
  return selectOutdated(tx, { expected: JSON.stringify(expected) })
}
