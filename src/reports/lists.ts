import type { DecisionDetails } from '../protocol/facts.js'
import type { Run } from '../protocol/types.js'
import { oneWithNames } from '../runmgr/request/members.js'
import { showRun, timeText } from '../runmgr/request/views.js'
import type { Backwards } from '../store/queries/reports/backwards.js'
import {
  type ListedDecision,
  selectNewestDecisions,
  selectNewestDenials,
  selectNewestOfRun,
} from '../store/queries/reports/decisions.js'
import { selectNewestRuns, selectRunHeads } from '../store/queries/reports/records.js'
import { findRun } from '../store/queries/runs.js'
import type { Row } from '../store/tables.js'
import { backwards, NEWEST, type ReportContext } from './paging.js'
import { headline, requestText } from './words.js'

export const DECISIONS_AT_ONCE = 20

export interface DecisionLine extends Pick<ListedDecision, 'id' | 'verdict' | 'durationMs'> {
  run: string | undefined
  actor: string | undefined
  createdAt: string
  request: string
  summary: string
  moreReasons: number
}

export interface Older<Entry> {
  entries: Entry[]
  /** The `before` of the next page. */
  older: number | undefined
}

/** `undefined` for details that were too large to load. */
export const detailsOf = ({ details }: ListedDecision): DecisionDetails | undefined =>
  details === null ? undefined : (JSON.parse(details) as DecisionDetails)

async function lineOf({ store }: ReportContext, row: ListedDecision, actor: string | undefined): Promise<DecisionLine> {
  const { id, verdict, durationMs } = row
  const stored = detailsOf(row)
  const details = stored?.reasons[0]?.actor ? await oneWithNames(store.reader, stored) : stored
  return {
    id,
    verdict,
    durationMs,
    actor,
    run: row.runId ?? undefined,
    createdAt: timeText(row.createdAt),
    request: requestText(row.action, row.consumer, details?.stepName),
    summary: details ? headline({ ...row, ...details }, actor) : 'Too long for a list: open it.',
    moreReasons: Math.max(0, (details?.reasons.length ?? 0) - 1),
  }
}

interface PageWindow {
  before?: number | undefined
  limit: number
}

export async function newestDecisions(
  context: ReportContext,
  { before, limit, run, onlyDenials }: PageWindow & { run?: string | undefined; onlyDenials?: boolean },
): Promise<Older<DecisionLine>> {
  const { store, project } = context
  const uid = run === undefined ? undefined : ((await findRun(store.reader, project, run))?.uid ?? '')
  const load = (window: Backwards) =>
    uid === undefined
      ? (onlyDenials ? selectNewestDenials : selectNewestDecisions)(store.reader, { project, ...window })
      : selectNewestOfRun(store.reader, { run: uid, ...window })
  const found: { seq: number; line: DecisionLine }[] = []
  for await (const rows of backwards(context, load, { before, most: limit + 1, atOnce: DECISIONS_AT_ONCE })) {
    const runs = await selectRunHeads(store.reader, { uids: rows.flatMap((row) => row.run ?? []) })
    for (const row of rows)
      found.push({ seq: row.seq, line: await lineOf(context, row, runs.find(({ uid }) => uid === row.run)?.actor) })
  }
  return {
    entries: found.slice(0, limit).map(({ line }) => line),
    older: found.length > limit ? found[limit - 1]?.seq : undefined,
  }
}

export const showCountedRun = (row: Row<'runs'>) => ({ ...showRun(row), stepCount: row.stepCount })

export async function newestRuns(
  { store, project }: ReportContext,
  { before = NEWEST, limit }: PageWindow,
): Promise<Older<Run & { stepCount: number }>> {
  const rows = await selectNewestRuns(store.reader, { project, before, limit: limit + 1 })
  return {
    entries: rows.slice(0, limit).map(showCountedRun),
    older: rows.length > limit ? rows[limit - 1]?.seq : undefined,
  }
}
