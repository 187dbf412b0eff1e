// Judges each use on its own, for `filter`. It reads nothing.
import type { Edge } from '../../protocol/facts.js'
import { isRetryable } from '../../protocol/reasons.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Deadline } from '../../runtime/deadline.js'
import { type Mismatch, notExcused } from './compare.js'
import { excusesOf } from './excuses.js'
import { type Fault, toReasons } from './fault.js'
import type { Observations } from './observe.js'
import { reached, staleSteps } from './reach.js'
import type { Requirements } from './requirements.js'
import { edgesOf, rootsOf } from './uses.js'
import type { Outcome } from './verdict.js'

/** Shared among the entries of one filter, whose reply could otherwise hold each fault a thousand times. */
const MAX_FILTER_FAULTS = 100_000

const denies = ({ isAdmitted }: Mismatch) => !isAdmitted

const denied = (faults: Fault[]): Outcome => ({ faults, noticed: [], excused: [], edges: [], results: [] })

/** The fresh uses are those that a gate over just them would allow, so a stale use's links excuse nothing. */
function findFresh(requirements: Requirements, stored: Fault[], { mismatches, links }: Observations) {
  const { state, lineage, own, uses } = requirements
  let fresh = uses.filter(({ faults }) => faults.length === 0)
  for (;;) {
    const covered = links.length > 0 ? lineage.graph.covered(state.uid, rootsOf(fresh, own)) : []
    const linkers = new Set(covered.map(({ uid }) => uid))
    const notEdited = notExcused(
      mismatches,
      links.filter(({ step }) => linkers.has(step)),
    )
    const stale = staleSteps(requirements, [...stored, ...notEdited.filter(denies)])
    const remaining = fresh.filter(({ edges }) => !edges.some((edge) => 'parent' in edge && stale.has(edge.parent)))
    if (remaining.length === fresh.length) return { fresh, notEdited, linkers }
    fresh = remaining
  }
}

/** The first `count`, and one of each further code, by which the entry's verdict is told. */
function firstOf(faults: Mismatch[], count: number): Mismatch[] {
  const others = new Map(faults.slice(count).map((fault) => [fault.code, fault]))
  return [...faults.slice(0, count), ...others.values()]
}

/** One fault for each source, without its holders, which in a long chat would be most of the turns. */
function changedSources(faults: Mismatch[]): Fault[] {
  const bySource = new Map<string, Fault>()
  for (const { code, source, detail, isAdmitted } of faults)
    if (isAdmitted && source) bySource.set(sourceKey(source), { code, source, detail })
  return [...bySource.values()]
}

/** It pauses between entries, since each may have to walk a long lineage. */
export async function judgeEach(
  requirements: Requirements,
  stored: Fault[],
  observations: Observations,
  deadline: Deadline,
): Promise<Outcome> {
  const { question, state, lineage, own, uses } = requirements
  const { fresh, notEdited, linkers } = findFresh(requirements, stored, observations)
  const faults: Mismatch[] = [...stored, ...notEdited]
  const catchers = [
    ...new Set([...new Set(notEdited.map(({ caughtUp }) => caughtUp))].flatMap((steps) => [...(steps ?? [])])),
  ]

  /** A stale use is not blamed for its own edits. */
  function faultsUnder(edges: Edge[]): Mismatch[] {
    if (faults.length === 0) return []
    const isUnder = lineage.graph.covers(state.uid, edges)
    const links = observations.links.filter(({ step }) => linkers.has(step) || isUnder(step))
    const found = notExcused(
      faults.filter(({ holder = '' }) => isUnder(holder)),
      links,
    )
    return catchers.some(isUnder) ? reached(requirements, edges, found) : found
  }

  const ofTheCall = faults.filter((fault) => !fault.holder || isRetryable(fault))
  const denying = [...ofTheCall, ...(own ? faultsUnder(rootsOf([], own)) : [])]
  if (denying.length > 0) return denied(denying)

  const isFresh = new Set(fresh)
  const admits = question.onChange === 'reread'
  const noticed = new Set<Fault>()
  const results: Outcome['results'] = []
  for (const use of uses) {
    if (faults.length > 0) await deadline.pause()
    if (deadline.passed) return denied([deadline.reason])
    const found = isFresh.has(use) && !admits ? [] : faultsUnder(use.edges)
    const share = Math.floor(MAX_FILTER_FAULTS / uses.length)
    const reasons = [...use.faults, ...firstOf(found.filter(denies), share)]
    const admitted = changedSources(found)
    for (const fault of [...reasons, ...admitted]) noticed.add(fault)
    results.push({
      fresh: isFresh.has(use),
      reasons: toReasons(reasons, lineage),
      ...(admits && { notices: toReasons(admitted, lineage) }),
    })
  }
  const excused = excusesOf(observations, notEdited, reached(requirements, rootsOf(uses, own), notEdited))
  const dropped = new Set(uses.flatMap((use) => (!isFresh.has(use) && use.step) || []))
  return { faults: [], noticed: [...noticed], dropped: [...dropped], excused, edges: edgesOf(fresh), results }
}
