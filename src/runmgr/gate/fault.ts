import { isRetryable } from '../../protocol/reasons.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Reason } from '../../protocol/types.js'
import type { Lineage } from '../lineage/lineage.js'

/** An outage fails every source alike, so a few of them say all there is to say. */
export const MAX_RETRYABLE_REASONS = 100

export interface Fault extends Reason {
  /** The uid of the step that holds it. */
  holder?: string
}

/** One reason for each code, source and member, with the ids of all steps that hold it. */
export function toReasons(faults: readonly Fault[], lineage: Lineage): Reason[] {
  if (faults.length === 0) return []
  const merged = new Map<string, { first: Fault; steps: Set<string> }>()
  for (const fault of faults) {
    const key = `${fault.code} ${fault.source ? sourceKey(fault.source) : ''}\0${fault.actor ?? ''}`
    const { first, steps } = merged.get(key) ?? { first: fault, steps: new Set<string>() }
    merged.set(key, { first, steps })
    const holder = fault.holder && !isRetryable(fault) && lineage.get(fault.holder)
    for (const id of holder ? [holder.id] : (fault.steps ?? [])) steps.add(id)
  }
  const reasons = [...merged.values()].map(
    ({ first: { code, source, actor, detail }, steps }): Reason => ({
      code,
      ...(source && { source: { provider: source.provider, id: source.id } }),
      ...(steps.size > 0 && { steps: [...steps] }),
      ...(actor !== undefined && { actor }),
      detail,
    }),
  )
  // The first of each code goes first, so that none is lost: a project may enforce it.
  const outages = reasons.filter(isRetryable)
  const codes = new Set<string>()
  const firsts = outages.filter(({ code }) => !codes.has(code) && codes.add(code))
  return [
    ...reasons.filter((reason) => !isRetryable(reason)),
    ...[...new Set([...firsts, ...outages])].slice(0, MAX_RETRYABLE_REASONS),
  ]
}
