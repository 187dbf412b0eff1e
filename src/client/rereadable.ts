// Sorts out what a rereading step could start on, and whose changed sources fit its prompt.
import type { FilterResult } from '../protocol/types.js'
import type { Audience } from './audience.js'
import type { Claim } from './claims.js'
import { type Routes, sourceKey } from './routes.js'
import type { FilterOptions, Item, Reason, RereadOptions, Source } from './types.js'

/** About 25,000 tokens. */
export const DEFAULT_MAX_REREAD_BYTES = 100_000

export function assertRereadOptions({ onChange, maxRereadBytes = 0 }: RereadOptions): void {
  if (![undefined, 'deny', 'reread'].includes(onChange)) throw new TypeError("`onChange` must be 'deny' or 'reread'.")
  if (typeof maxRereadBytes !== 'number' || !(maxRereadBytes >= 0))
    throw new TypeError('`maxRereadBytes` must be a number, from 0.')
}

export function sourcesIn(notices: readonly Reason[]): Source[] {
  const sources = notices.flatMap(({ source }) => source ?? [])
  return [...new Map(sources.map((source) => [sourceKey(source), source])).values()]
}

export const changedBehind = (results: Iterable<FilterResult | undefined>): Source[] =>
  sourcesIn([...results].flatMap((result) => result?.notices ?? []))

/** The smallest texts that fit together, in the order given. */
export function fitting(items: readonly Item[], maxBytes: number): Item[] {
  const sizes = items.flatMap((item) =>
    item.text === undefined ? [] : { item, bytes: new TextEncoder().encode(item.text).length },
  )
  const kept = new Set<Item>()
  let total = 0
  for (const { item, bytes } of sizes.sort((a, b) => a.bytes - b.bytes)) {
    total += bytes
    if (total <= maxBytes) kept.add(item)
  }
  return items.filter((item) => kept.has(item))
}

export async function filterRereadable(
  routes: Routes,
  claims: readonly Claim[],
  options: FilterOptions & { audience: Audience },
  signal: AbortSignal | undefined,
): Promise<Map<Claim, FilterResult>> {
  const results = await routes.filter(claims, { onChange: 'reread', audience: options.audience }, signal)
  const fresh = claims.filter((claim) => results.get(claim)?.fresh)
  const sources = changedBehind(fresh.map((claim) => results.get(claim)))
  if (sources.length === 0) return results
  const { items } = await routes.resolve({ sources }, undefined, signal)
  const fits = new Set(fitting(items, options.maxRereadBytes ?? DEFAULT_MAX_REREAD_BYTES).map(sourceKey))
  const tooLarge = (claim: Claim) =>
    results.get(claim)?.notices?.filter(({ source }) => source && !fits.has(sourceKey(source))) ?? []
  const over = fresh.filter((claim) => tooLarge(claim).length > 0)
  if (over.length === 0) return results

  // Only the gateway knows whether the project's mode lets a change through.
  const strictly = options.onlyEnforced ? [...(await routes.filter(over, {}, signal)).values()] : []
  const verdict = strictly.some((result) => result.verdict === 'would_deny') ? 'would_deny' : 'deny'
  for (const claim of over) results.set(claim, { fresh: false, reasons: tooLarge(claim), verdict })
  // The own edits of what was dropped no longer count for the rest.
  const rest = fresh.filter((claim) => results.get(claim)?.fresh)
  if (verdict === 'would_deny' || rest.length === 0) return results
  return new Map([...results, ...(await filterRereadable(routes, rest, options, signal))])
}

/** What a rereading step can add to its lineage later: for it, the catching up of other steps does not count. */
export async function filterUnchanged(
  routes: Routes,
  claims: readonly Claim[],
  audience: Audience,
  signal: AbortSignal | undefined,
) {
  const results = await routes.filter(claims, { onChange: 'reread', audience }, signal)
  for (const [claim, { fresh, notices = [] }] of results) {
    if (fresh && notices.length > 0) results.set(claim, { fresh: false, reasons: notices, verdict: 'deny' })
  }
  return results
}
