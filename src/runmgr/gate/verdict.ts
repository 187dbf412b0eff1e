// Turns the faults found into an outcome: for the uses as a whole, or for each on its own. Pure.
import type { Edge } from '../../protocol/facts.js'
import { isRetryable } from '../../protocol/reasons.js'
import type { Reply } from '../../protocol/types.js'
import { notExcused } from './compare.js'
import type { Coverage } from './coverage.js'
import { type Fault, toReasons } from './fault.js'
import type { Recheck } from './recheck.js'
import type { ResolvedUse } from './uses.js'

/** Shared among the entries of one filter, whose reply could otherwise hold each fault a thousand times. */
const MAX_FILTER_FAULTS = 100_000

export interface Outcome {
  /** Any of these denies the call. */
  faults: Fault[]
  /** What an allow adds to the gated step. */
  edges: Edge[]
  results: Reply<'filter'>['results']
}

export const edgesOf = (uses: ResolvedUse[]): Edge[] => uses.flatMap(({ edges }) => edges)

export function weighTogether({ uses }: Coverage, stored: Fault[], { mismatches, links }: Recheck): Outcome {
  const faults = [...uses.flatMap((use) => use.faults), ...stored, ...notExcused(mismatches, links)]
  return { faults, edges: edgesOf(uses), results: [] }
}

/** The fresh uses are those that a gate over just them would allow, so a stale use's links excuse nothing. */
function findFresh({ run, lineage, own, uses }: Coverage, stored: Fault[], { mismatches, links }: Recheck) {
  let fresh = uses.filter(({ faults }) => faults.length === 0)
  for (;;) {
    const roots = [...edgesOf(fresh), ...(own ? [{ parent: own.uid }] : [])]
    const linkers = new Set(links.length > 0 ? lineage.covered(run, roots).map(({ uid }) => uid) : [])
    const faults = [
      ...stored,
      ...notExcused(
        mismatches,
        links.filter(({ step }) => linkers.has(step)),
      ),
    ]
    const stale = new Set(lineage.descendants(faults.flatMap(({ holder }) => holder ?? [])).map(({ uid }) => uid))
    const remaining = fresh.filter(({ edges }) => !edges.some((edge) => 'parent' in edge && stale.has(edge.parent)))
    if (remaining.length === fresh.length) return { fresh: new Set(fresh), faults, linkers }
    fresh = remaining
  }
}

export function weighEach(coverage: Coverage, stored: Fault[], recheck: Recheck): Outcome {
  const { run, lineage, own, uses } = coverage
  const { fresh, faults, linkers } = findFresh(coverage, stored, recheck)
  const held = new Map<string | undefined, Fault[]>()
  for (const fault of faults) if (!held.get(fault.holder)?.push(fault)) held.set(fault.holder, [fault])

  /** A stale use is not blamed for its own edits. */
  function faultsUnder(edges: Edge[]): Fault[] {
    const uids = new Set(lineage.covered(run, edges).map(({ uid }) => uid))
    const links = recheck.links.filter(({ step }) => linkers.has(step) || uids.has(step))
    return notExcused(
      [...uids].flatMap((uid) => held.get(uid) ?? []),
      links,
    )
  }

  const ofTheCall = faults.filter((fault) => !fault.holder || isRetryable(fault))
  const denying = [...ofTheCall, ...(own ? faultsUnder([{ parent: own.uid }]) : [])]
  if (denying.length > 0) return { faults: denying, edges: [], results: [] }
  const results = uses.map((use) => {
    if (fresh.has(use)) return { fresh: true, reasons: [] }
    const found = [...use.faults, ...faultsUnder(use.edges).slice(0, MAX_FILTER_FAULTS / uses.length)]
    return { fresh: false, reasons: toReasons(found, lineage) }
  })
  return { faults: [], edges: edgesOf([...fresh]), results }
}
