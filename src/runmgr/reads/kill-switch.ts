// Halts a run that keeps asking for what it may not read. It sees refusals and nothing else.
import type { Fact, Refusals } from '../../protocol/facts.js'
import type { ReasonCode } from '../../protocol/reasons.js'
import type { Reason } from '../../protocol/types.js'

export interface KillSwitch {
  burst: number
  windowMs: number
  ratio: number
}

/** Each request's weight in the moving average: five refusals in a row bring it to 0.23, fourteen to 0.51. */
const WEIGHT = 0.05
/** Below this the average counts as 0, so that an honest run soon has nothing to record. */
const NEGLIGIBLE = 1e-4

const REFUSALS = new Set<ReasonCode>(['source_forbidden', 'source_revoked', 'reference_not_offered'])

export function advance(
  { average, recentMs }: Refusals,
  isRefused: boolean,
  nowMs: number,
  { burst, windowMs }: KillSwitch,
): Refusals {
  const next = average * (1 - WEIGHT) + (isRefused ? WEIGHT : 0)
  return {
    average: next < NEGLIGIBLE ? 0 : next,
    recentMs: [...recentMs.filter((atMs) => nowMs - atMs < windowMs), ...(isRefused ? [nowMs] : [])].slice(-burst),
  }
}

/** Counts one `read` or `evidence` request of a run. What only its audience may not see is no refusal of the run. */
export function countRefusal(
  killSwitch: KillSwitch | undefined,
  run: { uid: string; status: string; refusals: string | null },
  { rejected, failed }: { rejected: Reason[]; failed: Reason[] },
): { facts: Fact[]; isTripped: boolean } {
  const isRefused = rejected.some(({ code, actor }) => REFUSALS.has(code) && actor === undefined)
  const before: Refusals = run.refusals ? JSON.parse(run.refusals) : { average: 0, recentMs: [] }
  // An outage says nothing about the run, for it or against it.
  const changesNothing = !isRefused && (before.average === 0 || failed.length > 0)
  if (!killSwitch || run.status !== 'running' || changesNothing) return { facts: [], isTripped: false }
  const refusals = advance(before, isRefused, Date.now(), killSwitch)
  return {
    facts: [{ kind: 'run.refusals', run: run.uid, refusals }],
    isTripped: refusals.recentMs.length >= killSwitch.burst || refusals.average > killSwitch.ratio,
  }
}
