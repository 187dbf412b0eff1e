// A decision's first reasons in words, with the steps that hold each and who else it hits.
import { isRetryable } from '../protocol/reasons.js'
import type { Decision, Reason, Run } from '../protocol/types.js'
import { dependents, type Reach } from './dependents.js'
import { type DrawnLineage, NAMED_OF_EACH } from './marks.js'
import { type OthersHit, othersHit } from './others-hit.js'
import type { ReportContext } from './paging.js'
import type { NamedStep } from './state/state.js'
import { wordsFor } from './words.js'

export const MAX_CAUSES = 20
const MAX_REACHES = 3

export interface Cause extends Reason {
  summary: string
  advice: string
  /** The first few of `steps` that exist. */
  holders: NamedStep[]
  /** All that has the source in its lineage. Only the first few causes have it, and `othersHit`. */
  reach?: Reach | undefined
  othersHit?: OthersHit | undefined
}

/** An erased step has left no name, so the step that used it stands for it. */
function unknownOutputText({ steps = [] }: Reason, holders: NamedStep[], unknown: string[]): string | undefined {
  const more = steps.length > NAMED_OF_EACH ? ' The same holds for others.' : ''
  const sentences = [
    unknown.length > 0 && `The output of ${unknown.join(', ')} was used, but no such step is known, or it was erased.`,
    holders.length > 0 &&
      `An output used by ${holders.map(({ label }) => label).join(', ')} was erased, or never known.`,
  ].filter(Boolean)
  return sentences.length > 0 ? sentences.join(' ') + more : undefined
}

export function causesOf({ reasons }: Decision, { steps, gate }: DrawnLineage, actor: string | undefined): Cause[] {
  const labels = new Map(steps.map(({ id, label }) => [id, label]))
  const isOutage = reasons.every(isRetryable)
  const worded = reasons.slice(0, MAX_CAUSES).map((reason): Cause => {
    const holders = (reason.steps ?? []).slice(0, NAMED_OF_EACH).flatMap((id) => {
      const label = labels.get(id)
      return label === undefined ? [] : { id, label }
    })
    const { summary, advice } = wordsFor(reason, actor, isOutage)
    const named = reason.code === 'provenance_unknown' && unknownOutputText(reason, holders, gate?.unknown ?? [])
    return { ...reason, summary: named || summary, advice, holders }
  })
  // An outage has a reason for each source, and they all say the same.
  return worded.filter(({ summary }, index) => worded.findIndex((cause) => cause.summary === summary) === index)
}

/** Without `run`, the cause is over and hits nobody. */
export async function addReaches(context: ReportContext, causes: Cause[], run?: Pick<Run, 'id' | 'actor'>) {
  for (const cause of causes.slice(0, MAX_REACHES)) {
    if (!cause.source || isRetryable(cause)) continue
    cause.reach = (await dependents(context, cause.source)).reach
    cause.othersHit = run && (await othersHit(context, cause, run))
  }
}
