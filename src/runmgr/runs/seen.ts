// What a failing step had been handed, and no gate has recorded. Nothing is read or checked: the step makes no output.
import type { Edge, Fact } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import { type StepRow, selectStepUids } from '../../store/queries/steps.js'
import { recordUses } from '../gate/consume.js'
import type { RequestContext } from '../request/context.js'
import { nextRecord } from '../request/find.js'
import { receiptsOfSeen } from './manifest.js'

/** Answers with a function that gives the facts for the step, as it stands under the lock. */
export async function prepareSeen(
  context: RequestContext,
  id: string,
  request: Parsed<'finish'>,
): Promise<(step: StepRow) => Fact[]> {
  const { seen = [], seenSteps = [] } = request.outcome === 'failed' ? request : {}
  const receipts = receiptsOfSeen(context, seen)
  const others = [...new Set(seenSteps)].filter((each) => each !== id)
  const found =
    others.length > 0 ? await selectStepUids(context.store.reader, { project: context.project, ids: others }) : []
  const edges: Edge[] = found.map(({ uid }) => ({ parent: uid }))
  if (found.length < others.length) edges.push({ fault: 'provenance_unknown' })
  return (step) => {
    const uses = recordUses(step, edges, true)
    return receipts.length > 0 ? [...uses, { kind: 'step.read', ...nextRecord(step, uses), receipts }] : uses
  }
}
