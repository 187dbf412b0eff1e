// Asks the providers about the members of an audience, for gates and for reads.
import type { Failure, Observation, Probe, Wanted } from '../../extension/reader.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Reason, Source } from '../../protocol/types.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { RequestContext } from '../request/context.js'
import { othersOf } from '../request/members.js'
import { type Answers, askerOf, askProviders } from './ask.js'

/** Past this many refusals, a source gets a reason for only one member of each code. It is refused all the same. */
const MAX_REFUSALS = 1000

const NOT_READ: Failure = { ok: false, code: 'provider_invalid', detail: 'The source was not read.' }

/** This request can't make a member sign in, so sending it again would not help. */
const NO_CREDENTIALS: Failure = {
  ok: false,
  code: 'source_forbidden',
  detail: 'The member has no valid credentials for the provider.',
}

export const OTHER_TEXT: Reason = {
  code: 'source_changed',
  detail: 'The origin serves this member another text. If it serves all the same, set sameForAll.',
}

/** Whether a member's read must have content too, since the origin may serve each person another text. */
export const differsByActor = ({ reader, project }: RequestContext, { provider }: Source): boolean =>
  reader.settings(project, provider)?.textDependsOnActor === true

export interface Asked {
  actor: string
  /** One for each probe. */
  observations: Observation[]
  overLimit: boolean
}

/** All members at once. `probes` are the actor's. */
export function askMembers(
  context: RequestContext,
  state: RunState,
  probes: readonly Probe[],
): Promise<Asked[]> | undefined {
  const members = othersOf(state)
  if (members.length === 0 || probes.length === 0) return undefined
  const theirs = probes.map((probe) =>
    probe.content && differsByActor(context, probe) ? probe : { ...probe, content: false, parts: [] },
  )
  async function ask(actor: string): Promise<Asked> {
    const asker = { ...askerOf(state), actor }
    const { observations, overLimit } = await context.reader.observe(asker, theirs, context.deadline.signal)
    const forMember = (each: Observation) => (!each.ok && each.code === 'credentials_required' ? NO_CREDENTIALS : each)
    return { actor, observations: observations.map(forMember), overLimit }
  }
  return Promise.all(members.map(ask))
}

/** Holds each member's observation of the probe at `index` against `check`, and names the member in what that finds. */
export function memberChecker(asked: readonly Asked[]) {
  let refusals = 0
  return <Found extends Reason>(index: number, check: (theirs: Observation) => Found[]): Found[] => {
    const all: Found[] = []
    const seen = new Set<string>()
    for (const { actor, observations } of asked) {
      const theirs = observations[index] ?? NOT_READ
      const outcome = theirs.ok ? `${theirs.digests?.sourceHash}` : `${theirs.code} ${theirs.isRightConfirmed}`
      if (refusals >= MAX_REFUSALS && seen.has(outcome)) continue
      seen.add(outcome)
      const found = check(theirs)
      refusals += found.length
      for (const each of found) all.push({ ...each, actor })
    }
    return all
  }
}

/** As `askProviders`, and at the same time asks about each member. */
export async function askForAll(context: RequestContext, state: RunState, wanted: readonly Wanted[]): Promise<Answers> {
  const reading = askProviders(context, state, wanted)
  if (othersOf(state).length === 0) return reading
  // Of several entries for one source the last counts, so one that wants content must come last.
  const sorted = wanted.toSorted((a, b) => Number(a.content) - Number(b.content))
  const probes = new Map(sorted.map((source) => [sourceKey(source), { ...source, parts: [] }]))
  const places = new Map([...probes.keys()].map((key, index) => [key, index]))
  const [answers, members = []] = await Promise.all([reading, askMembers(context, state, [...probes.values()])])
  const check = memberChecker(members)
  function refusalsOf(source: Source): Reason[] {
    const ours = answers.of(source)
    return check(places.get(sourceKey(source)) ?? -1, (theirs): Reason[] => {
      if (!theirs.ok) return [{ code: theirs.code, detail: theirs.detail }]
      return !theirs.digests || (ours.ok && ours.content?.sourceHash === theirs.digests.sourceHash) ? [] : [OTHER_TEXT]
    })
  }
  return { ...answers, refusalsOf, overLimit: answers.overLimit || members.some(({ overLimit }) => overLimit) }
}
