import type { Denial } from '../../protocol/errors.js'
import { type Plan, runLock } from '../../store/write.js'
import { planDenial, throwIfDenied } from '../gate/decide.js'
import { runReasons } from '../gate/run-checks.js'
import type { RequestContext } from '../request/context.js'
import { assertOpen, type StepState } from '../request/find.js'
import { updateRun } from '../request/update-run.js'

/**
 * Settling and finishing hand nothing out, so only the run and the step can stop them: work that was under way can be
 * closed in an archived project. A repeat answers as the first time did, whatever has happened since.
 */
export async function commitClosing<State extends StepState, Result>(
  context: RequestContext,
  action: 'settle' | 'finish',
  before: State,
  plan: (now: State) => Plan<Result> | { repeated: Result },
): Promise<Result> {
  const outcome = await updateRun<State, Result | Denial>(context, before, {
    locks: [runLock(before.uid)],
    async plan(state, at) {
      const planned = plan(state)
      if ('repeated' in planned) return { facts: [], result: planned.repeated }
      assertOpen(state)
      const reasons = runReasons(state)
      return reasons.length === 0
        ? planned
        : planDenial(context, { action, consumer: 'prompt', state }, { reasons }, at)
    },
  })
  return throwIfDenied(context, action, outcome)
}
