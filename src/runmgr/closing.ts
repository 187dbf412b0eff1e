import type { Denial } from '../protocol/errors.js'
import type { Connection } from '../store/database.js'
import type { Scope } from '../store/queries/scope.js'
import type { StepRow } from '../store/queries/steps.js'
import { type Plan, runLock } from '../store/work.js'
import { type Call, write } from './call.js'
import { planDenial, throwIfDenied } from './decide.js'
import { currentScope, currentStep, requireOpen } from './find.js'
import { runReasons } from './standing.js'

/**
 * Settling and finishing hand nothing out, so only the run and the step can stop them: work that was under way can be
 * closed in an archived project. A repeat answers as the first time did, whatever has happened since.
 */
export async function closingWork<Result>(
  call: Call,
  action: 'settle' | 'finish',
  { uid, run }: StepRow,
  plan: (tx: Connection, step: StepRow, scope: Scope) => Promise<Plan<Result> | { repeated: Result }>,
): Promise<Result> {
  const outcome = await write<Result | Denial>(call, {
    locks: [runLock(run)],
    async plan(tx, at) {
      const [scope, step] = await Promise.all([currentScope(tx, run), currentStep(tx, uid)])
      const planned = await plan(tx, step, scope)
      if ('repeated' in planned) return { facts: [], result: planned.repeated }
      requireOpen(step, scope)
      const reasons = runReasons(scope)
      if (reasons.length === 0) return planned
      return planDenial(
        call,
        { action, consumer: 'prompt', scope, stepId: step.id, stepName: step.name },
        { reasons },
        at,
      )
    },
  })
  return throwIfDenied(call, action, outcome)
}
