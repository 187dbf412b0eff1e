// The gate's second stage: asks the providers, as the run's actor, and keeps only how their digests differ.
import { limits } from '../../protocol/limits.js'
import { sourceKey } from '../../protocol/shapes.js'
import { type Link, selectLinks } from '../../store/queries/links.js'
import { overLimit } from '../lineage/load.js'
import { askerOf, GATE_TOO_LARGE } from '../reads/ask.js'
import type { RequestContext } from '../request/context.js'
import { type Mismatch, mismatchesOf } from './compare.js'
import type { Requirements } from './requirements.js'

const STEPS_PER_QUERY = 2000

export interface Observations {
  mismatches: Mismatch[]
  /** The own edits that may excuse some of them. */
  links: Link[]
}

export async function observe(
  context: RequestContext,
  { state, steps, sources, revoked }: Requirements,
): Promise<Observations> {
  const { store, reader, deadline } = context
  if (sources.size > limits.maxGateSources) return { mismatches: [overLimit('10,000 distinct sources')], links: [] }
  const wanted = [...sources].flatMap(([key, requirement]) => (revoked.has(key) ? [] : [requirement]))
  if (wanted.length === 0) return { mismatches: [], links: [] }

  const observed = await reader.observe(askerOf(state), wanted, deadline.signal)
  const mismatches = wanted.flatMap((requirement, index) => mismatchesOf(requirement, observed.observations[index]))
  if (observed.overLimit) mismatches.unshift(GATE_TOO_LARGE)
  if (!mismatches.some(({ change }) => change)) return { mismatches, links: [] }

  // Read after the sources, so that an edit which a parallel step has just made is already announced.
  const links: Link[] = []
  for (let start = 0; start < steps.length; start += STEPS_PER_QUERY) {
    const uids = steps.slice(start, start + STEPS_PER_QUERY).map(({ uid }) => uid)
    const limit = limits.maxGateReceipts + 1 - links.length
    for (const link of await selectLinks(store.reader, { steps: uids, limit })) links.push(link)
    if (links.length > limits.maxGateReceipts) return { mismatches: [overLimit('500,000 receipts')], links: [] }
  }

  // Many origins say "missing" for what they hide, and someone else's deletion does not show that this actor had the right.
  const maybeHidden = new Set(
    mismatches.flatMap(({ source, change }) => (source && change?.mayBeHidden ? sourceKey(source) : [])),
  )
  const counts = (link: Link) => link.toHash !== null || link.actor === state.actor || !maybeHidden.has(sourceKey(link))
  return { mismatches, links: links.filter(counts) }
}
