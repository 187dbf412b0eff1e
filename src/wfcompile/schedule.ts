import type { CompiledStep } from './link.js'
import { judgePasses, perform } from './perform.js'
import type { Session } from './session.js'

const MAX_PARALLEL_STEPS = 8

export interface Failure {
  step: string
  error: unknown
}

export function rejectingJudge({ steps, state }: Session): CompiledStep | undefined {
  return steps.find((step) => {
    const answer = state.handles.get(step.id)?.value
    return step.kind === 'judge' && answer !== undefined && !judgePasses(answer, step.pass)
  })
}

/** Runs all that can run, side by side. After a failure nothing new starts, and what is under way is kept. */
export async function runReadySteps(session: Session): Promise<Failure[]> {
  const { steps, state } = session
  const approvals = new Set(steps.filter(({ kind }) => kind === 'approval').map(({ id }) => id))
  const running = new Map<string, Promise<unknown>>()
  const failures: Failure[] = []
  const isUsable = (id: string) =>
    state.handles.has(id) && !running.has(id) && (!approvals.has(id) || state.approvals.get(id) === 'approved')
  const isReady = ({ id, uses }: CompiledStep) => !state.handles.has(id) && !running.has(id) && uses.every(isUsable)

  for (;;) {
    const ready = failures.length > 0 || rejectingJudge(session) ? [] : steps.filter(isReady)
    for (const step of ready.slice(0, MAX_PARALLEL_STEPS - running.size)) {
      const work = perform(session, step).catch((error) => failures.push({ step: step.id, error }))
      running.set(
        step.id,
        work.finally(() => running.delete(step.id)),
      )
    }
    if (running.size === 0) return failures
    await Promise.race(running.values())
  }
}
