import type { Denial } from '../../protocol/errors.js'
import type { Connection } from '../../store/database.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { StepRow } from '../../store/queries/steps.js'
import { type Plan, runLock } from '../../store/work.js'
import { planDenial, throwIfDenied } from '../gate/commit.js'
import { runReasons } from '../gate/run-checks.js'
import { type RequestContext, write } from '../request/context.js'
import { currentRunState, currentStep, requireOpen } from '../request/find.js'

/**
 * Settling and finishing hand nothing out, so only the run and the step can stop them: work that was under way can be
 * closed in an archived project. A repeat answers as the first time did, whatever has happened since.
 */
export async function closingWork<Result>(
  context: RequestContext,
  action: 'settle' | 'finish',
  { uid, run }: StepRow,
  plan: (tx: Connection, step: StepRow, runState: RunState) => Promise<Plan<Result> | { repeated: Result }>,
): Promise<Result> {
  const outcome = await write<Result | Denial>(context, {
    locks: [runLock(run)],
    async plan(tx, at) {
      const [runState, step] = await Promise.all([currentRunState(tx, run), currentStep(tx, uid)])
      const planned = await plan(tx, step, runState)
      if ('repeated' in planned) return { facts: [], result: planned.repeated }
      requireOpen(step, runState)
      const reasons = runReasons(runState)
      if (reasons.length === 0) return planned
      return planDenial(
        context,
        { action, consumer: 'prompt', runState, stepId: step.id, stepName: step.name },
        { reasons },
        at,
      )
    },
  })
  return throwIfDenied(context, action, outcome)
}
