// Reads the decisions that a state rests on, newest first and up to a bound.
import type { DecisionDetails } from '../../protocol/facts.js'
import type { ReasonCode } from '../../protocol/reasons.js'
import type { Decision } from '../../protocol/types.js'
import { verdictOf } from '../../runmgr/request/views.js'
import { findDecision } from '../../store/queries/decisions.js'
import type { Backwards } from '../../store/queries/reports/backwards.js'
import { type ListedDecision, selectNewestDenials, selectNewestOfRun } from '../../store/queries/reports/decisions.js'
import type { Row } from '../../store/tables.js'
import { DECISIONS_AT_ONCE, detailsOf } from '../lists.js'
import { backwards, type ReportContext } from '../paging.js'

/** How far back in a run its denials are looked for. */
export const SEARCHED_DECISIONS = 1000
/** Of the decisions that are too large for a list, how many are read whole. */
const MAX_LARGE = 5
const SEARCHED_ELSEWHERE = 200

/** These hold whoever uses the step, unlike a right. */
const FOR_EVERYONE: ReasonCode[] = ['source_changed', 'provenance_unknown', 'output_discarded', 'output_halted']

export type PastDecision = DecisionDetails &
  Pick<Decision, 'verdict'> &
  Pick<Row<'decisions'>, 'seq' | 'id' | 'run' | 'action' | 'consumer' | 'stepId' | 'createdAt'>

const withDetails = (row: ListedDecision, details: DecisionDetails): PastDecision => ({
  ...row,
  ...details,
  verdict: verdictOf(row),
})

export const pastOf = (row: Row<'decisions'>): PastDecision => withDetails(row, JSON.parse(row.details))

/** Those after the position `after`. `onCut` is called if a bound leaves one out. */
export async function* decisionsOfRun(
  context: ReportContext,
  { run, after, onCut }: { run: string; after: number; onCut(): void },
): AsyncGenerator<PastDecision> {
  const { store, project } = context
  const load = (window: Backwards) => selectNewestOfRun(store.reader, { run, ...window })
  let [seen, large] = [0, 0]
  for await (const rows of backwards(context, load, { most: SEARCHED_DECISIONS, atOnce: DECISIONS_AT_ONCE })) {
    for (const row of rows) {
      if (row.seq <= after) return
      const details = detailsOf(row)
      const whole = !details && ++large <= MAX_LARGE ? await findDecision(store.reader, project, row.id) : undefined
      const decision = details ? withDetails(row, details) : whole && pastOf(whole)
      if (++seen >= SEARCHED_DECISIONS || !decision) onCut()
      if (decision) yield decision
    }
  }
}

/** What other runs' gates lately found wrong with these steps. It denied nothing in `run`, so it is given as notices. */
export async function findingsElsewhere(context: ReportContext, run: string, ids: Set<string>) {
  const { store, project } = context
  const load = (window: Backwards) => selectNewestDenials(store.reader, { project, ...window })
  const found: PastDecision[] = []
  for await (const rows of backwards(context, load, { most: SEARCHED_ELSEWHERE, atOnce: DECISIONS_AT_ONCE })) {
    for (const row of rows.filter((each) => each.run !== run)) {
      const { reasons = [], notices: noticed = [] } = detailsOf(row) ?? {}
      const notices = [...reasons, ...noticed].flatMap((reason) => {
        const steps = reason.steps?.filter((id) => ids.has(id)) ?? []
        return steps.length > 0 && !reason.actor && FOR_EVERYONE.includes(reason.code) ? { ...reason, steps } : []
      })
      const nothing = { reasons: [], redo: [], drop: [], uses: [], verdict: 'allow' as const, stepId: null }
      if (notices.length > 0) found.push({ ...row, ...nothing, notices })
    }
  }
  return found
}
