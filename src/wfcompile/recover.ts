import { type DeniedError, isDenied } from '../client/index.js'
import { WorkflowError } from './errors.js'
import type { Execution } from './execution.js'
import { withDescendants } from './graph.js'
import { rereads } from './link.js'
import { editorsOf, withOwnEdits } from './own-edits.js'
import type { Denied, ResumeWorkflowOptions } from './types.js'

export function describeDenial(
  { steps, state }: Execution,
  { decision, retryable }: DeniedError,
  step?: string,
): Denied {
  // The gateway can't list in `redo` a step that it does not have, as after an erasure or with another database.
  const lost = decision.reasons.filter(({ code }) => code === 'provenance_unknown' || code === 'output_discarded')
  const lostIds = new Set(lost.flatMap((reason) => reason.steps ?? []))
  // The same steps would read the same sources again, which a person who is only shown them still may not see.
  const redo = decision.reasons.every(({ actor }) => actor !== undefined) ? [] : decision.redo
  const faulty = [
    ...redo.map(({ name }) => name),
    ...[...state.handles].filter(([, handle]) => lostIds.has(handle.step)).map(([id]) => id),
  ]
  const stale = withDescendants(steps, faulty)
  const hasRun = (id: string) => state.handles.has(id) || state.tools.get(id)?.output !== undefined
  const affected = steps.filter(({ id }) => stale.has(id) && (hasRun(id) || faulty.includes(id)))
  const unrepeatable = affected.filter((each) => each.kind === 'tool' && !each.repeatable && hasRun(each.id))
  const ids = (list: typeof affected) => list.map(({ id }) => id)
  return { status: 'denied', decision, retryable, step, affected: ids(affected), unrepeatable: ids(unrepeatable) }
}

/** The saved outputs that are shown no more, and reach what is left to run only through steps that reread. */
function supersededIn({ steps, state }: Execution, isApproving: boolean): Set<string> {
  const isToBeShown = (id: string) =>
    state.approvals.get(id) !== 'approved' && !(isApproving && state.approvals.has(id))
  const saved = steps.filter(({ id, kind }) => state.handles.has(id) && !(kind === 'approval' && isToBeShown(id)))
  const consumers = new Map(saved.map(({ id }) => [id, steps.filter(({ uses }) => uses.includes(id))]))
  const superseded = new Set<string>()
  for (let size = -1; size < superseded.size; ) {
    size = superseded.size
    for (const [id, all] of consumers) {
      if (all.length > 0 && all.every((step) => rereads(step) || superseded.has(step.id))) superseded.add(id)
    }
  }
  return superseded
}

/** A change is let through only where a step will reread it, or has. All else is checked for every saved output. */
async function gateSaved(execution: Execution, isApproving: boolean): Promise<void> {
  const { run, steps, state } = execution
  const superseded = supersededIn(execution, isApproving)
  const listed = new Set([...state.handles.keys()].filter((id) => !superseded.has(id)))
  const handlesOf = (ids: Iterable<string>) => [...ids].flatMap((id) => state.handles.get(id) ?? [])
  for (const { id, uses, maxRereadBytes } of steps.filter(rereads)) {
    if (state.handles.has(id)) continue
    const options = { onChange: 'reread', maxRereadBytes, onlyEnforced: true } as const
    const { dropped } = await run.filter([...handlesOf(uses), ...editorsOf(execution)], options)
    // Listed, they are denied with all that a repair needs to know.
    for (const used of uses) if (dropped.some((handle) => handle === state.handles.get(used))) listed.add(used)
  }
  await withOwnEdits(execution, (editors) => run.gate([...handlesOf(listed), ...editors], { consumer: 'resume' }))
}

/** Rechecks every saved output. With `repair` it drops the stale ones, so that they run again. */
export async function passResumeGate(
  execution: Execution,
  { repair, approve = false }: ResumeWorkflowOptions,
): Promise<Denied | undefined> {
  const { run, state } = execution
  // Each round but the last drops a handle, so this ends.
  for (;;) {
    try {
      // An approval by a named person is gated as if it were shown anew.
      await gateSaved(execution, approve && !execution.audience)
      return undefined
    } catch (error) {
      if (!isDenied(error)) throw error
      const denied = describeDenial(execution, error)
      if (!repair || denied.unrepeatable.length > 0 || !denied.affected.some((id) => state.handles.has(id)))
        return denied
      await run.repair(error)
      for (const id of denied.affected) {
        for (const records of [state.handles, state.approvals, state.approvers, state.tools]) records.delete(id)
        execution.report({ step: id, event: 'discarded' })
      }
      await execution.save()
    }
  }
}

/** Discards the steps that the gateway has and the state file does not: tries that failed or were killed. */
export async function discardLeftovers({ run, state, steps, save }: Execution): Promise<void> {
  const kept = new Set([...state.handles.values()].map(({ step }) => step))
  const leftovers = (await run.steps()).filter(({ id, status }) => status !== 'discarded' && !kept.has(id))
  // An older copy of the state file does not know that a tool has run since.
  const forgotten = steps.filter(
    ({ id, kind }) =>
      kind === 'tool' &&
      !state.handles.has(id) &&
      !state.tools.has(id) &&
      leftovers.some(({ name, status }) => name === id && status === 'succeeded'),
  )
  for (const { id } of forgotten) state.tools.set(id, {})
  if (forgotten.length > 0) await save()
  await run.discard(leftovers.map(({ id }) => id))
}

/** Tools that were started, never reported back, and may not be run again unasked. */
export const unknownTools = ({ steps, state }: Execution): string[] =>
  steps
    .filter((step) => step.kind === 'tool' && !step.repeatable)
    .map(({ id }) => id)
    .filter((id) => state.tools.has(id) && state.tools.get(id)?.output === undefined)

export function decideUnknownTools(execution: Execution, { retry = [], skip = [] }: ResumeWorkflowOptions): void {
  const unknown = unknownTools(execution)
  const wrong = [...retry, ...skip].find((id) => !unknown.includes(id))
  if (wrong !== undefined) throw new WorkflowError(`"${wrong}" is not a tool whose outcome is unknown.`)
  const both = retry.find((id) => skip.includes(id))
  if (both !== undefined) throw new WorkflowError(`"${both}" can be retried or skipped, not both.`)
  for (const id of retry) execution.state.tools.delete(id)
  for (const id of skip) execution.state.tools.set(id, { output: '' })
}
