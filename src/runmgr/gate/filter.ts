// Judges each use on its own, for `filter`. Pure.
import type { Edge } from '../../protocol/facts.js'
import { isRetryable } from '../../protocol/reasons.js'
import { notExcused } from './compare.js'
import { type Fault, toReasons } from './fault.js'
import type { Observations } from './observe.js'
import type { Requirements } from './requirements.js'
import { edgesOf } from './uses.js'
import type { Outcome } from './verdict.js'

/** Shared among the entries of one filter, whose reply could otherwise hold each fault a thousand times. */
const MAX_FILTER_FAULTS = 100_000

/** The fresh uses are those that a gate over just them would allow, so a stale use's links excuse nothing. */
function findFresh({ state, lineage, own, uses }: Requirements, stored: Fault[], { mismatches, links }: Observations) {
  let fresh = uses.filter(({ faults }) => faults.length === 0)
  for (;;) {
    const roots = [...edgesOf(fresh), ...(own ? [{ parent: own.uid }] : [])]
    const linkers = new Set(links.length > 0 ? lineage.graph.covered(state.uid, roots).map(({ uid }) => uid) : [])
    const faults = [
      ...stored,
      ...notExcused(
        mismatches,
        links.filter(({ step }) => linkers.has(step)),
      ),
    ]
    const stale = new Set(lineage.graph.descendants(faults.flatMap(({ holder }) => holder ?? [])).map(({ uid }) => uid))
    const remaining = fresh.filter(({ edges }) => !edges.some((edge) => 'parent' in edge && stale.has(edge.parent)))
    if (remaining.length === fresh.length) return { fresh: new Set(fresh), faults, linkers }
    fresh = remaining
  }
}

export function judgeEach(requirements: Requirements, stored: Fault[], observations: Observations): Outcome {
  const { state, lineage, own, uses } = requirements
  const { fresh, faults, linkers } = findFresh(requirements, stored, observations)
  const held = new Map<string | undefined, Fault[]>()
  for (const fault of faults) if (!held.get(fault.holder)?.push(fault)) held.set(fault.holder, [fault])

  /** A stale use is not blamed for its own edits. */
  function faultsUnder(edges: Edge[]): Fault[] {
    const uids = new Set(lineage.graph.covered(state.uid, edges).map(({ uid }) => uid))
    const links = observations.links.filter(({ step }) => linkers.has(step) || uids.has(step))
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
