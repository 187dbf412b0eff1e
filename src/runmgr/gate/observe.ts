// The gate's second stage: asks the providers, as the run's actor and each member of the audience, and keeps only how their digests differ.
import type { Observation } from '../../extension/reader.js'
import { limits } from '../../protocol/limits.js'
import { isRetryable } from '../../protocol/reasons.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Source } from '../../protocol/types.js'
import { type Link, selectLinks } from '../../store/queries/links.js'
import { overLimit } from '../lineage/load.js'
import { askerOf, GATE_TOO_LARGE } from '../reads/ask.js'
import { type Asked, askMembers, memberChecker } from '../reads/audience.js'
import type { RequestContext } from '../request/context.js'
import { type Mismatch, mismatchesOf, mismatchesOfMember, passesByPassage } from './compare.js'
import { MAX_RETRYABLE_REASONS } from './fault.js'
import type { Requirement, Requirements } from './requirements.js'
import { markRereads } from './rereads.js'

const STEPS_PER_QUERY = 2000

export interface Observations {
  mismatches: Mismatch[]
  /** The own edits that may excuse some of them. */
  links: Link[]
  /** The sources that have changed, but still hold a passage that was used. */
  byPassage: Source[]
}

const only = (mismatches: Mismatch[]): Observations => ({ mismatches, links: [], byPassage: [] })

export async function observe(context: RequestContext, requirements: Requirements): Promise<Observations> {
  const { state, sources, revoked } = requirements
  if (sources.size > limits.maxGateSources) return only([overLimit('10,000 distinct sources')])
  const all = [...sources.values()]
  const wanted = revoked.size > 0 ? all.filter((source) => !revoked.has(sourceKey(source))) : all
  if (wanted.length === 0) return only([])

  const { reader, deadline } = context
  const observing = reader.observe(askerOf(state), wanted, deadline.signal)
  const members = askMembers(context, state, wanted)
  const observed = await observing
  const mismatches: Mismatch[] = observed.overLimit ? [GATE_TOO_LARGE] : []
  const byPassage: Source[] = []
  const isListed = firstOutages()
  for (const [index, requirement] of wanted.entries()) {
    const observation = observed.observations[index]
    if (!isListed(observation)) continue
    for (const mismatch of mismatchesOf(requirement, observation)) mismatches.push(mismatch)
    if (passesByPassage(requirement, observation)) byPassage.push(requirement)
  }
  if (members) await addMembers(context, await members, wanted, observed.observations, mismatches)
  if (!mismatches.some(({ change }) => change)) return { mismatches, links: [], byPassage }

  // Read after the sources, so that an edit which a parallel step has just made is already announced.
  const links = await loadLinks(context, requirements, mismatches)
  if (!links) return only([overLimit('500,000 receipts'), ...mismatches.filter(({ change }) => !change)])
  return { mismatches: await markRereads(context, requirements, mismatches), links, byPassage }
}

/** When a long gate runs out of time, thousands of sources fail alike, and its denial must not wait for them all. */
function firstOutages(): (observation: Observation | undefined) => boolean {
  const counts = new Map<string, number>()
  return (observation) => {
    if (!observation || observation.ok) return true
    const earlier = counts.get(observation.code) ?? 0
    counts.set(observation.code, earlier + 1)
    return earlier < MAX_RETRYABLE_REASONS || !isRetryable(observation)
  }
}

async function addMembers(
  { deadline }: RequestContext,
  members: Asked[],
  wanted: Requirement[],
  ours: Observation[],
  mismatches: Mismatch[],
): Promise<void> {
  if (members.some(({ overLimit }) => overLimit)) mismatches.push(GATE_TOO_LARGE)
  const [check, isListed] = [memberChecker(members), firstOutages()]
  for (const [index, requirement] of wanted.entries()) {
    await deadline.pause()
    const found = check(index, (theirs) =>
      isListed(theirs) ? mismatchesOfMember(requirement, theirs, ours[index]) : [],
    )
    for (const mismatch of found) mismatches.push(mismatch)
  }
}

/** `undefined` if there are too many. */
async function loadLinks({ store }: RequestContext, { state, steps }: Requirements, mismatches: Mismatch[]) {
  const links: Link[] = []
  for (let start = 0; start < steps.length; start += STEPS_PER_QUERY) {
    const uids = steps.slice(start, start + STEPS_PER_QUERY).map(({ uid }) => uid)
    const limit = limits.maxGateReceipts + 1 - links.length
    for (const link of await selectLinks(store.reader, { steps: uids, limit })) links.push(link)
    if (links.length > limits.maxGateReceipts) return undefined
  }

  // Many origins say "missing" for what they hide, and someone else's deletion does not show that this actor had the right.
  const maybeHidden = new Set(
    mismatches.flatMap(({ source, change }) => (source && change?.mayBeHidden ? sourceKey(source) : [])),
  )
  return links.filter((link) => link.toHash !== null || link.actor === state.actor || !maybeHidden.has(sourceKey(link)))
}
