// Sorts out what a rereading step could start on, and whose changed sources fit its prompt.
import type { FilterResult } from '../protocol/types.js'
import type { Claim } from './claims.js'
import { type Routes, sourceKey } from './routes.js'
import type { FilterOptions, Source } from './types.js'

/** About 25,000 tokens. */
const DEFAULT_MAX_BYTES = 100_000

export function changedBehind(results: Iterable<FilterResult | undefined>): Source[] {
  const sources = [...results].flatMap((result) => result?.notices?.flatMap(({ source }) => source ?? []) ?? [])
  return [...new Map(sources.map((source) => [sourceKey(source), source])).values()]
}

/** The keys of the smallest texts that fit together. */
async function fitting(routes: Routes, sources: Source[], maxBytes: number, signal: AbortSignal | undefined) {
  const { items } = sources.length > 0 ? await routes.resolve({ sources }, signal) : { items: [] }
  const sizes = items.flatMap((item) =>
    item.text === undefined ? [] : { key: sourceKey(item), bytes: new TextEncoder().encode(item.text).length },
  )
  let total = 0
  const kept = sizes
    .sort((a, b) => a.bytes - b.bytes)
    .filter(({ bytes }) => {
      total += bytes
      return total <= maxBytes
    })
  return new Set(kept.map(({ key }) => key))
}

export async function filterRereadable(
  routes: Routes,
  claims: readonly Claim[],
  { maxRereadBytes = DEFAULT_MAX_BYTES }: FilterOptions,
  signal: AbortSignal | undefined,
): Promise<Map<Claim, FilterResult>> {
  if (!(maxRereadBytes >= 0)) throw new TypeError('`maxRereadBytes` must be a number, from 0.')
  const results = await routes.filter(claims, { onChange: 'reread' }, signal)
  const fits = await fitting(
    routes,
    changedBehind([...results.values()].filter(({ fresh }) => fresh)),
    maxRereadBytes,
    signal,
  )
  for (const [claim, { fresh, notices = [] }] of results) {
    const reasons = notices.filter(({ source }) => source && !fits.has(sourceKey(source)))
    if (fresh && reasons.length > 0) results.set(claim, { fresh: false, reasons, verdict: 'deny' })
  }
  return results
}
