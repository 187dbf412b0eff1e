import { Problem } from '../protocol/errors.js'
import type { RequestContext } from '../runmgr/request/context.js'
import type { Backwards } from '../store/queries/reports/backwards.js'

/** All that a report needs. No report writes, or asks a provider. */
export type ReportContext = Pick<RequestContext, 'store' | 'project' | 'deadline'>

export const NEWEST = Number.MAX_SAFE_INTEGER

/** Reads up to `most` rows, newest first, a few at a time: SQLite's reads block the event loop while they run. */
export async function* backwards<Row extends { seq: number }>(
  { deadline }: ReportContext,
  load: (window: Backwards) => Promise<Row[]>,
  { before = NEWEST, most, atOnce }: { before?: number | undefined; most: number; atOnce: number },
): AsyncGenerator<Row[]> {
  for (let left = most; left > 0; left -= atOnce) {
    if (deadline.passed) throw new Problem('internal', 'The store took too long to answer.')
    const rows = await load({ before, limit: Math.min(left, atOnce) })
    yield rows
    if (rows.length < atOnce) return
    before = rows.at(-1)?.seq ?? 0
    await deadline.pause()
  }
}

export function groupBy<Entry>(entries: Iterable<Entry>, keyOf: (entry: Entry) => string): Map<string, Entry[]> {
  const groups = new Map<string, Entry[]>()
  for (const entry of entries) if (!groups.get(keyOf(entry))?.push(entry)) groups.set(keyOf(entry), [entry])
  return groups
}
