import type { Execution } from './execution.js'
import { type CompiledStep, mutates } from './link.js'
import { judgePasses, perform } from './perform.js'

const MAX_PARALLEL_STEPS = 8

export interface StepFailure {
  step: string
  error: unknown
}

export function rejectingJudge({ steps, state }: Execution): CompiledStep | undefined {
  return steps.find((step) => {
    const answer = state.handles.get(step.id)?.value
    return step.kind === 'judge' && answer !== undefined && !judgePasses(answer, step.pass)
  })
}

/** A tool that edits sources runs alone: a step beside it would meet edits that are not yet linked. */
function startable(ready: CompiledStep[], running: CompiledStep[]): CompiledStep[] {
  if (running.some(mutates)) return []
  const others = ready.filter((step) => !mutates(step))
  return others.length + running.length > 0 ? others.slice(0, MAX_PARALLEL_STEPS - running.length) : ready.slice(0, 1)
}

/** Runs all that can run, side by side. After a failure nothing new starts, and what is under way is kept. */
export async function runReadySteps(execution: Execution): Promise<StepFailure[]> {
  const { steps, state } = execution
  const approvals = new Set(steps.filter(({ kind }) => kind === 'approval').map(({ id }) => id))
  const running = new Map<string, Promise<unknown>>()
  const failures: StepFailure[] = []
  const isUsable = (id: string) =>
    state.handles.has(id) && !running.has(id) && (!approvals.has(id) || state.approvals.get(id) === 'approved')
  const isReady = ({ id, uses }: CompiledStep) => !state.handles.has(id) && !running.has(id) && uses.every(isUsable)

  for (;;) {
    const ready = failures.length > 0 || rejectingJudge(execution) ? [] : steps.filter(isReady)
    for (const step of startable(
      ready,
      steps.filter(({ id }) => running.has(id)),
    )) {
      const work = perform(execution, step).catch((error) => failures.push({ step: step.id, error }))
      running.set(
        step.id,
        work.finally(() => running.delete(step.id)),
      )
    }
    if (running.size === 0) return failures
    await Promise.race(running.values())
  }
}
