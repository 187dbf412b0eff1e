// Decides whether what a sweep found in a run is news. Pure.
import { sha256 } from '../protocol/digest.js'
import { isRetryable, redoHelps } from '../protocol/reasons.js'
import type { Decision, Reason } from '../protocol/types.js'
import type { News, Told } from './tell.js'

/** Keeps a message small. The gate has the whole list. */
const MAX_LISTED = 100

/** A fault is a reason in one step, so that a step which was run again can go stale again. */
const faultsOf = ({ code, source, steps = [''] }: Reason): string[] =>
  steps.map((step) => sha256(JSON.stringify([code, source?.provider, source?.id, step])).slice(0, 24))

export function newsOf(
  { reasons, redo }: Pick<Decision, 'reasons' | 'redo'>,
  /** The ids of the run's succeeded steps. */
  outputs: ReadonlySet<string>,
  told: Told,
): News | undefined {
  const stale = redo.filter(({ step }) => outputs.has(step))
  // A fault that reaches only open or failed steps has made no output stale.
  const final = reasons.filter((reason) => !isRetryable(reason) && (stale.length > 0 || !redoHelps(reason)))
  const known = new Set(told.faults)
  const isNew = (reason: Reason) => faultsOf(reason).some((fault) => !known.has(fault))
  // During an outage, or a fault of the whole run, not every source was checked. So the known faults are kept.
  const isPartial = reasons.some((reason) => !redoHelps(reason))
  const faults = new Set([...final.flatMap(faultsOf), ...(isPartial ? known : [])])
  const fresh = final.filter(isNew)
  if (fresh.length === 0 && faults.size === known.size) return undefined
  const data = {
    origin: 'automated',
    outputs: stale.slice(0, MAX_LISTED),
    reasons: fresh.slice(0, MAX_LISTED).map((reason) => ({ ...reason, steps: reason.steps?.slice(0, MAX_LISTED) })),
  }
  return {
    told: { ...told, faults: [...faults] },
    event: fresh.length > 0 ? { type: 'output.stale', data } : undefined,
  }
}
