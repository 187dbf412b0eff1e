// The gate's last stage: records the verdict under the store's locks, and before the deadline.
import { runLock } from '../../store/write.js'
import type { RequestContext } from '../request/context.js'
import { decide } from './decide.js'
import type { GateRequest } from './question.js'
import { faultsSince } from './stored.js'
import { edgesOf } from './uses.js'
import { judge, type Verdict } from './verdict.js'

export function commit<Result>(
  context: RequestContext,
  request: GateRequest<Result>,
  verdict: Verdict,
): Promise<Result> {
  const { action, consumer } = request
  const { requirements, observations } = verdict
  const { state } = requirements
  // If the store hangs from here on, the denial can still say what was found.
  if (state.mode === 'enforce') Object.assign(context.known, verdict.findings)
  return decide(context, {
    action,
    consumer,
    state,
    stepName: request.stepName,
    uses: edgesOf(requirements.uses),
    checkedSources: requirements.sources.size,
    locks: [runLock(state.uid, action === 'step' || state.step !== undefined), ...(request.locks ?? [])],
    isGate: true,
    observable: action !== 'filter' && requirements.isWhole,
    async judge(now, tx) {
      request.validate?.(now)
      // Whatever can forbid an allow moves the project's version.
      const { findings, newEdges, results } =
        now.projectVersion === state.projectVersion
          ? verdict
          : await judge(context, requirements, observations, await faultsSince(tx, now, requirements))
      return {
        findings,
        grant: (decision, at, audience) =>
          request.grant(now, { decision, newEdges, results, at, memberIds: audience && [...audience.ids.values()] }),
      }
    },
  })
}
