// What a failing step had been handed, and no gate has recorded. Nothing is read or checked: the step makes no output.
import type { Edge, Fact } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import { findStep, type StepRow } from '../../store/queries/steps.js'
import { recordUses } from '../gate/consume.js'
import type { RequestContext } from '../request/context.js'
import { nextRecord } from '../request/find.js'
import { receiptsOfSeen } from './manifest.js'

async function edgeTo({ store, project }: RequestContext, id: string): Promise<Edge> {
  const step = await findStep(store.reader, project, id)
  return step ? { parent: step.uid } : { fault: 'provenance_unknown' }
}

/** Answers with a function that gives the facts for the step, as it stands under the lock. */
export async function prepareSeen(
  context: RequestContext,
  id: string,
  request: Parsed<'finish'>,
): Promise<(step: StepRow) => Fact[]> {
  const { seen = [], seenSteps = [] } = request.outcome === 'failed' ? request : {}
  const receipts = receiptsOfSeen(context, seen)
  const others = [...new Set(seenSteps)].filter((each) => each !== id)
  const edges = await Promise.all(others.map((each) => edgeTo(context, each)))
  return (step) => {
    const uses = recordUses(step, edges)
    return receipts.length > 0 ? [...uses, { kind: 'step.read', ...nextRecord(step, uses), receipts }] : uses
  }
}
