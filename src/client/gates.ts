import type { FilterResult } from '../protocol/types.js'
import { enclosing } from './ambient.js'
import { audienceOf } from './audience.js'
import { type Claim, type Claims, changedMeanwhile, claimAll, claimEach } from './claims.js'
import { ignore, isDenied } from './errors.js'
import { claimsFor, type Lineage } from './lineage.js'
import { assertRereadOptions, changedBehind, filterRereadable } from './rereadable.js'
import type { Routes } from './routes.js'
import type { Decision, Filtered, FilterOptions, GateOptions, Gates, Uses } from './types.js'

type Signal = AbortSignal | undefined

export const either = (first: Signal, second: Signal): Signal =>
  first && second && first !== second ? AbortSignal.any([first, second]) : (first ?? second)

const isKept = (result: FilterResult | undefined, { onlyEnforced }: FilterOptions): boolean =>
  result?.fresh === true || (onlyEnforced === true && result?.verdict === 'would_deny')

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

  async function passClaims(claims: Claims, { consumer, audience, signal: given }: GateOptions): Promise<Decision> {
    const { first, others } = consumers()
    const signal = either(either(baseSignal, first?.signal), given)
    const purpose = { consumer, audience: audienceOf(audience, others) }
    const decision: Decision =
      (await actFor(first, (lineage) => lineage.gate(claims, purpose, signal))) ??
      (await routes.gate(claims, undefined, { consumer, audience: audienceOf(purpose.audience, [first]) }, signal))
    for (const lineage of others) {
      await lineage.whileOpen(async () =>
        lineage.gate(await claimsFor(lineage, claims, routes, signal), { consumer }, signal),
      )
    }
    return decision
  }

  async function pass(uses: Uses, options: GateOptions) {
    const { claims, assertIntact } = claimAll(uses)
    return { decision: await passClaims(claims, options), assertIntact }
  }

  async function filterClaims(claims: Claim[], options: FilterOptions): Promise<Map<Claim, FilterResult>> {
    const { first, others } = consumers()
    const signal = either(either(baseSignal, first?.signal), options.signal)
    const audience = audienceOf(options.audience, [first, ...others])
    if (options.onChange === 'reread') return filterRereadable(routes, claims, { ...options, audience }, signal)
    const results =
      (await actFor(first, (lineage) => lineage.filter(claims, audience, signal))) ??
      (await routes.filter(claims, { audience }, signal))
    for (const lineage of others) {
      const rest = claims.filter((claim) => results.get(claim)?.fresh === true)
      for (const entry of (await lineage.whileOpen(() => lineage.filter(rest, undefined, signal))) ?? [])
        results.set(...entry)
    }
    return results
  }

  async function sort(claims: Claim[], options: FilterOptions): Promise<Map<Claim, FilterResult>> {
    assertRereadOptions(options)
    if (!options.onlyEnforced) return filterClaims(claims, options)
    const gateOptions = { ...options, consumer: 'recall' } as const
    const results = await filterClaims(claims, options).catch(async (error) => {
      // Observe mode softens no filter, but it does let a gate through an outage.
      if (!isDenied(error)) throw error
      const purpose = { consumer: 'recall', audience: audienceOf(options.audience, [own, ...enclosing()]) } as const
      const decision = await routes.gate(claims, undefined, purpose, either(baseSignal, options.signal)).catch(ignore)
      if (decision?.verdict !== 'would_deny') throw error
      return new Map(
        claims.map((claim): [Claim, FilterResult] => [claim, { fresh: false, reasons: [], verdict: 'would_deny' }]),
      )
    })
    // A filter adds only the fresh ones to a step's lineage.
    const softened = claims.filter((claim) => results.get(claim)?.verdict === 'would_deny')
    const joins = options.onChange !== 'reread' && (own !== undefined || enclosing().length > 0)
    if (joins && softened.length > 0) await passClaims(softened, gateOptions)
    return results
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
      const results = await sort(
        claimed.map(({ claim }) => claim),
        options,
      )
      const sorted: Filtered<(typeof uses)[number]> = { fresh: [], dropped: [], reasons: [] }
      const kept: (FilterResult | undefined)[] = []
      for (const { use, claim, isIntact } of claimed) {
        const result = results.get(claim)
        const ofValue = isIntact() ? undefined : [changedMeanwhile([claim.step])]
        const reasons = isKept(result, options) ? ofValue : (result?.reasons ?? [])
        sorted[reasons ? 'dropped' : 'fresh'].push(use)
        if (reasons) sorted.reasons.push(reasons)
        else kept.push(result)
      }
      return options.onChange === 'reread' ? { ...sorted, changed: changedBehind(kept) } : sorted
    },
  }
}
