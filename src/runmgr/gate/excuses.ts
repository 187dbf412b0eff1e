// Says which changes did not count, and why. Pure.
import { sourceKey } from '../../protocol/shapes.js'
import type { Excuse, Source } from '../../protocol/types.js'
import type { Mismatch } from './compare.js'
import type { Observations } from './observe.js'

const MAX_EXCUSES = 100

const sourcesBetween = (before: Mismatch[], after: Mismatch[]): Source[] => {
  const remaining = new Set(after)
  return before.flatMap((mismatch) => (!remaining.has(mismatch) && mismatch.source) || [])
}

/** `notEdited` are the mismatches that no own edit excuses, and `counted` those of them that the gate reaches. */
export function excusesOf(
  { mismatches, byPassage }: Observations,
  notEdited: Mismatch[],
  counted: Mismatch[],
): Excuse[] {
  if (mismatches.length + byPassage.length === 0) return []
  const ways: [Excuse['by'], Source[]][] = [
    ['passage', byPassage],
    ['own_edit', sourcesBetween(mismatches, notEdited)],
    ['reread', sourcesBetween(notEdited, counted)],
  ]
  return ways.flatMap(([by, sources]) =>
    [...new Map(sources.map((source) => [sourceKey(source), source])).values()]
      .slice(0, MAX_EXCUSES)
      .map(({ provider, id }) => ({ source: { provider, id }, by })),
  )
}
