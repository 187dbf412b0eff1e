// Which faults a gate reaches, where steps have caught up on their sources. Pure.
import type { Edge } from '../../protocol/facts.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Mismatch } from './compare.js'
import type { Requirements } from './requirements.js'

type Steps = ReadonlySet<string>

/** The faults that count for a gate over `roots`. */
export function reached({ state, lineage }: Requirements, roots: Edge[], faults: Mismatch[]): Mismatch[] {
  if (!faults.some(({ caughtUp }) => caughtUp)) return faults
  const walks = new Map<Steps, (uid: string) => boolean>()
  function isReached({ caughtUp, holder = '' }: Mismatch): boolean {
    if (!caughtUp) return true
    const walk = walks.get(caughtUp) ?? lineage.graph.covers(state.uid, roots, caughtUp)
    walks.set(caughtUp, walk)
    return walk(holder)
  }
  // Nothing can catch up on a deletion, so a repair must go back to every step that read the source.
  const deleted = new Set(
    faults.flatMap((fault) =>
      fault.code === 'source_missing' && fault.source && isReached(fault) ? sourceKey(fault.source) : [],
    ),
  )
  return faults.filter((fault) => isReached(fault) || (fault.source && deleted.has(sourceKey(fault.source))))
}

/** The uids of the steps over which a gate would reach one of these faults. */
export function staleSteps({ lineage }: Requirements, faults: Mismatch[]): Set<string> {
  const holders = new Map<Steps | undefined, string[]>()
  for (const { holder, caughtUp } of faults)
    if (holder && !holders.get(caughtUp)?.push(holder)) holders.set(caughtUp, [holder])
  const stale = new Set<string>()
  for (const [caughtUp, uids] of holders)
    for (const { uid } of lineage.graph.descendants(uids, caughtUp)) stale.add(uid)
  return stale
}
