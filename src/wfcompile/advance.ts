import { isDenied } from '../client/index.js'
import { messageOf } from './errors.js'
import type { Execution } from './execution.js'
import type { CompiledStep } from './link.js'
import { withOwnEdits } from './own-edits.js'
import { describeDenial } from './recover.js'
import { rejectingJudge, runReadySteps } from './schedule.js'
import type { Outcome, StepText } from './types.js'

const handlesOf = ({ state }: Execution, steps: readonly CompiledStep[]) =>
  steps.flatMap(({ id }) => {
    const handle = state.handles.get(id)
    return handle ? [{ ...handle, id }] : []
  })

const textOf = ({ id, value }: { id: string; value: string }): StepText => ({ step: id, text: value })

/** Showing is a consumption too, and other steps may have run for long since these passed their gate. */
async function show(execution: Execution, waiting: CompiledStep[]): Promise<Outcome> {
  const handles = handlesOf(execution, waiting)
  await withOwnEdits(execution, (editors) =>
    execution.run.gate([...handles, ...editors], { consumer: 'interpolation', audience: execution.audience }),
  )
  for (const { id } of handles) execution.state.approvals.set(id, 'shown')
  await execution.save()
  return { status: 'waiting', approvals: handles.map(textOf) }
}

/** At the end of a run the outcome is settled, so a denial only withholds the outputs' text. */
async function filterOutputs(execution: Execution, steps: CompiledStep[]) {
  const handles = handlesOf(execution, steps)
  return execution.run.filter(handles, { audience: execution.audience }).catch((error) => {
    if (isDenied(error)) return { fresh: [], dropped: handles }
    throw error
  })
}

async function conclude(execution: Execution): Promise<Outcome> {
  const used = new Set(execution.steps.flatMap(({ uses }) => uses))
  const last = execution.steps.filter(({ id }) => !used.has(id))
  const { fresh, dropped } = await filterOutputs(execution, last)
  return { status: 'done', outputs: fresh.map(textOf), withheld: dropped.map(({ id }) => id) }
}

/** Runs the workflow as far as it can go. */
export async function advance(execution: Execution): Promise<Outcome> {
  const failures = await runReadySteps(execution)
  execution.signal?.throwIfAborted()
  const failure = failures.find(({ error }) => isDenied(error)) ?? failures[0]
  if (failure && isDenied(failure.error)) return describeDenial(execution, failure.error, failure.step)
  const judge = rejectingJudge(execution)
  if (judge)
    return { status: 'rejected', step: judge.id, answer: (await filterOutputs(execution, [judge])).fresh[0]?.value }
  if (failure) return { status: 'failed', step: failure.step, message: messageOf(failure.error) }
  const { handles, approvals } = execution.state
  const waiting = execution.steps.filter(
    ({ id, kind }) => kind === 'approval' && handles.has(id) && approvals.get(id) !== 'approved',
  )
  return waiting.length > 0 ? show(execution, waiting) : conclude(execution)
}
