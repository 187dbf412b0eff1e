// Walks along the edges between steps. Each row is one whole step, so a result that is cut short lacks only whole steps.
import { type RawBuilder, sql } from 'kysely'
import type { Edge } from '../../protocol/facts.js'
import type { ReasonCode } from '../../protocol/reasons.js'
import type { Match, Range, Run, Source } from '../../protocol/types.js'
import type { Connection } from '../database.js'
import { type Builder, statement } from '../statement.js'
import type { Row } from '../tables.js'

export type StepState = Pick<Row<'steps'>, 'uid' | 'status' | 'epoch'> & { runStatus: Run['status'] }

/** One version of a source that the step with the uid `step` recorded. An offered reference has no hashes. */
export interface Recorded extends Source {
  step: string
  match: Match
  revision?: string | undefined
  sourceHash?: string | undefined
  inputSha256?: string | undefined
  range?: Range | undefined
  passage?: string | undefined
}

export type LineageStep = StepState &
  Pick<Row<'steps'>, 'seq' | 'id' | 'name' | 'run' | 'ordinal' | 'discardNo' | 'outputSha256' | 'onChange'> & {
    uses: Edge[]
    recorded: Recorded[]
  }

/** How many steps a query may return, and how many edges and receipts of each. Reaching a bound means there may be more. */
export interface PageSize {
  steps: number
  edges: number
  receipts: number
}

type Maybe<T> = T | null
type EdgeCells = [Maybe<string>, Maybe<number>, Maybe<number>, ReasonCode]
type ReceiptCells = [
  string,
  string,
  Match,
  Maybe<string>,
  Maybe<string>,
  Maybe<string>,
  Maybe<number>,
  number,
  Maybe<string>,
]
type StepCells = [
  string,
  number,
  string,
  string,
  string,
  number,
  LineageStep['status'],
  number,
  Maybe<number>,
  Maybe<string>,
  Run['status'],
  LineageStep['onChange'],
]

const STEP_CELLS = `steps.uid, steps.seq, steps.id, steps.name, steps.run, steps.ordinal, steps.status, steps.epoch,
  steps.discard_no, steps.output_sha256, runs.status, steps.on_change`
const EDGE_CELLS = 'parent, through_step, through_discard, fault'
// Most receipts hold one hash three times, which is sent once.
const RECEIPT_CELLS = `provider, source_id, match_mode, source_hash, nullif(revision, source_hash),
  nullif(input_sha256, source_hash), range_start, range_end, passage`

function toEdge([parent, throughStep, throughDiscard, fault]: EdgeCells): Edge {
  if (parent !== null) return { parent }
  return throughStep === null ? { fault } : { throughStep, throughDiscard: throughDiscard ?? 0 }
}

function toRecorded(
  step: string,
  [provider, id, match, hash, revision, inputSha256, start, end, passage]: ReceiptCells,
): Recorded {
  const sourceHash = hash ?? undefined
  const range = start === null ? undefined : { start, end }
  return {
    step,
    provider,
    id,
    match: passage === null ? match : 'passage',
    sourceHash,
    revision: revision ?? sourceHash,
    inputSha256: inputSha256 ?? sourceHash,
    range,
    passage: passage || undefined,
  }
}

export function parseStep(json: string): LineageStep {
  const [cells, edges, receipts] = JSON.parse(json) as [StepCells, EdgeCells[], ReceiptCells[]]
  const [uid, seq, id, name, run, ordinal, status, epoch, discardNo, outputSha256, runStatus, onChange] = cells
  const [uses, recorded] = [edges.map(toEdge), receipts.map((receipt) => toRecorded(uid, receipt))]
  return {
    uid,
    seq,
    id,
    name,
    run,
    ordinal,
    status,
    epoch,
    discardNo,
    outputSha256,
    runStatus,
    onChange,
    uses,
    recorded,
  }
}

/** The table `reached (asker, uid)` of a recursive query: `seeds` first, then all that their edges lead to. */
export function walk({ lookUp }: Builder, seeds: RawBuilder<unknown>, direction: 'up' | 'down' = 'up') {
  const [from, to] = direction === 'up' ? [sql`edges.step`, sql`edges.parent`] : [sql`edges.parent`, sql`edges.step`]
  return sql`reached (asker, uid) as (
    ${seeds}
    union
    select reached.asker, ${to} from reached ${lookUp('edges', sql`${from} = reached.uid`)} where ${to} is not null
  )`
}

/**
 * Selects `asker` and `json` for each step in `reached`. One text costs the drivers far less than its values would. A
 * step's status, edges and receipts come from one statement, so a step that is seen as closed is seen whole.
 */
export function reachedSteps({ dialect, lookUp, jsonArray }: Builder, edges: unknown, receipts: unknown) {
  const join = sql.raw(dialect === 'sqlite' ? 'group_concat' : 'string_agg')
  const listOf = (table: string, cells: string, limit: unknown) => sql`coalesce((
    select ${join}(cells, ',') from (
      select ${jsonArray(cells)} as cells from ${sql.raw(table)} where step = steps.uid limit ${limit}
    ) as listed), '')`
  return sql`
    select reached.asker, '[' || ${jsonArray(STEP_CELLS)}
      || ',[' || ${listOf('edges', EDGE_CELLS, edges)} || '],[' || ${listOf('receipts', RECEIPT_CELLS, receipts)} || ']]' as json
    from reached ${lookUp('steps', sql`steps.uid = reached.uid`)} ${lookUp('runs', sql`runs.uid = steps.run`)}`
}

/** A run's steps with the ordinals above `after`, up to `through`. */
export interface Stretch {
  run: string
  after: number
  through: number
}

export interface Seeds {
  project?: string
  ids?: string[]
  uids?: string[]
  stretch?: Stretch | undefined
}

function selectWalk(direction: 'up' | 'down') {
  const select = statement((builder, given: Required<Omit<Seeds, 'stretch'>> & Stretch & PageSize) => {
    const { each, lookUp } = builder
    const seeds = sql`
      select 0, steps.uid from ${each(given.ids, 'listed')}
        ${lookUp('steps', sql`steps.project = ${given.project} and steps.id = listed.value`)}
      union all select 0, listed.value from ${each(given.uids, 'listed')}
      union all select 0, uid from steps where run = ${given.run} and ordinal > ${given.after} and ordinal <= ${given.through}`
    return sql<{ json: string }>`
      with recursive ${walk(builder, seeds, direction)}
      ${reachedSteps(builder, given.edges, given.receipts)} limit ${given.steps}`
  })
  return async (connection: Connection, seeds: Seeds, size: PageSize): Promise<LineageStep[]> => {
    const { project = '', ids = [], uids = [], stretch = { run: '', after: 0, through: 0 } } = seeds
    return (await select(connection, { project, ids, uids, ...stretch, ...size })).map(({ json }) => parseStep(json))
  }
}

/** The seeds, then their ancestors by direct edges, nearest first. */
export const selectAncestry = selectWalk('up')

/** For Postgres: as `selectAncestry`, but only the uids, which is several times quicker. */
export const selectAncestorUids = statement(
  (builder, { uids, limit }: { uids: string[]; limit: number }) => sql<{ uid: string }>`
    with recursive ${walk(builder, sql`select 0, listed.value collate "C" from ${builder.each(uids, 'listed')}`)}
    select uid from reached limit ${limit}`,
)

/** The seeds, then their descendants by direct edges, nearest first. */
export const selectProgeny = selectWalk('down')

/** The steps of a run that have a watermark at or past an ordinal. */
export const selectStepsAbove = statement(({ db }, { run, ordinal }: { run: string; ordinal: number }) =>
  db.selectFrom('edges').select('step').where('run', '=', run).where('throughStep', '>=', ordinal),
)

/** The steps that recorded a source themselves. */
export const selectHolders = statement(({ db }, given: Source & { project: string; limit: number }) =>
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
