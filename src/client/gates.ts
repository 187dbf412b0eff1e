import { enclosing } from './ambient.js'
import { changedMeanwhile, claimAll, claimEach } from './claims.js'
import { claimsFor, type Lineage } from './lineage.js'
import type { Routes } from './routes.js'
import type { Decision, Filtered, GateOptions, Gates, Uses } from './types.js'

type Signal = AbortSignal | undefined

export const either = (first: Signal, second: Signal): Signal =>
  first && second && first !== second ? AbortSignal.any([first, second]) : (first ?? second)

/**
 * The gates of a run, or of its step `own`. Whichever is called, what passes also joins the lineage of the step in
 * whose body the caller runs, even if that is a step of another run.
 */
export function gatesOf(routes: Routes, baseSignal: Signal, own?: Lineage): Gates {
  /** The step that the gate acts for, if this run has one here, and the other steps that must know. */
  function consumers(): { first: Lineage | undefined; others: Lineage[] } {
    const around = enclosing()
    const first = own ?? around.find((lineage) => lineage.routes.isSameRun(routes))
    return { first, others: around.filter((lineage) => lineage !== first) }
  }

  /** A closed step's own gates fail. A run's go on without the step. */
  const actFor = <T>(lineage: Lineage | undefined, work: (lineage: Lineage) => Promise<T>) =>
    own ? work(own) : lineage?.whileOpen(() => work(lineage))

  async function pass(uses: Uses, { consumer, signal: given }: GateOptions) {
    const { claims, assertIntact } = claimAll(uses)
    const { first, others } = consumers()
    const signal = either(either(baseSignal, first?.signal), given)
    const decision: Decision =
      (await actFor(first, (lineage) => lineage.gate(claims, consumer, signal))) ??
      (await routes.gate(claims, undefined, consumer, signal))
    for (const lineage of others) {
      await lineage.whileOpen(async () =>
        lineage.gate(await claimsFor(lineage, claims, routes, signal), consumer, signal),
      )
    }
    return { decision, assertIntact }
  }

  return {
    async gate(uses, options = {}) {
      const { decision, assertIntact } = await pass(uses, options)
      assertIntact()
      return decision
    },

    async use(handle, options = {}) {
      const { assertIntact } = await pass([handle], options)
      assertIntact()
      return handle.value
    },

    async filter(uses, options = {}) {
      const claimed = claimEach(uses)
      const { first, others } = consumers()
      const signal = either(either(baseSignal, first?.signal), options.signal)
      const claims = claimed.map(({ claim }) => claim)
      const stale =
        (await actFor(first, (lineage) => lineage.filter(claims, signal))) ??
        (await routes.filter(claims, undefined, signal))
      for (const lineage of others) {
        const rest = claims.filter((claim) => !stale.has(claim))
        for (const entry of (await lineage.whileOpen(() => lineage.filter(rest, signal))) ?? []) stale.set(...entry)
      }
      const sorted: Filtered<(typeof uses)[number]> = { fresh: [], dropped: [], reasons: [] }
      for (const { use, claim, isIntact } of claimed) {
        const reasons = stale.get(claim) ?? (isIntact() ? undefined : [changedMeanwhile([claim.step])])
        sorted[reasons ? 'dropped' : 'fresh'].push(use)
        if (reasons) sorted.reasons.push(reasons)
      }
      return sorted
    },
  }
}
