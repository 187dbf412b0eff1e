// Holds each recorded version against what the provider has now. Pure.
import type { Digests, Observation } from '../../extension/reader.js'
import { isRetryable } from '../../protocol/reasons.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Reason } from '../../protocol/types.js'
import type { Link } from '../../store/queries/links.js'
import { OTHER_TEXT } from '../reads/audience.js'
import type { Fault } from './fault.js'
import type { Requirement, Version } from './requirements.js'

/** A fault that the agent's own edits would excuse, if their links lead from `from` to `to`. */
export interface Mismatch extends Fault {
  /** `from: 'any'` for a source whose version does not count. `to: null` for one that is gone. */
  change?: { from: string; to: string | null; writtenHash?: string | undefined; mayBeHidden?: boolean }
  /** The steps that have caught up on the source. The fault counts only if the gate reaches its holder without them. */
  caughtUp?: ReadonlySet<string> | undefined
  /** It does not keep a rereading step from starting. */
  isAdmitted?: boolean
}

const NOT_READ: Observation = { ok: false, code: 'provider_invalid', detail: 'The source was not read.' }

const holdsByPassage = ({ recorded, level, part }: Version, now: Digests): boolean =>
  level === 'passage' &&
  recorded.passage !== undefined &&
  part !== undefined &&
  recorded.sourceHash !== now.sourceHash &&
  recorded.inputSha256 === now.partHashes[part]

export const passesByPassage = ({ versions }: Requirement, observation: Observation = NOT_READ): boolean =>
  versions.some((version) => observation.ok && observation.digests && holdsByPassage(version, observation.digests))

function compareDigests(version: Version, now: Digests): Omit<Mismatch, 'source' | 'holder'> | undefined {
  const { recorded, level, part } = version
  const change = () => ({ from: recorded.sourceHash ?? '', to: now.sourceHash, writtenHash: now.writtenHash })
  const partHash = part === undefined ? now.sourceHash : now.partHashes[part]
  if (holdsByPassage(version, now)) return undefined
  if (recorded.sourceHash !== now.sourceHash) {
    const what = level === 'passage' && recorded.passage ? 'The passage that was used' : "The source's content"
    return { code: 'source_changed', change: change(), detail: `${what} has changed.` }
  }
  if (partHash === undefined) return { code: 'excerpt_not_found', detail: 'The recorded range is not in the source.' }
  if (partHash !== recorded.inputSha256)
    return { code: 'source_changed', detail: 'The part that was used is not what the source holds there.' }
  if (
    level === 'exact' &&
    recorded.revision !== now.revision &&
    recorded.revision !== (now.formerRevision ?? now.revision)
  )
    return { code: 'source_changed', change: change(), detail: 'The source has another revision.' }
  return undefined
}

function compare(version: Version, observation: Observation): Omit<Mismatch, 'source' | 'holder'> | undefined {
  if (!observation.ok) {
    const { code, detail, isRightConfirmed } = observation
    if (code !== 'source_missing') return { code, detail }
    const from = version.level === 'access' ? 'any' : (version.recorded.sourceHash ?? '')
    return { code, detail, change: { from, to: null, mayBeHidden: !isRightConfirmed } }
  }
  if (version.level === 'access') return undefined
  if (!observation.digests) return { code: 'provider_invalid', detail: 'The provider sent no content.' }
  return compareDigests(version, observation.digests)
}

export function mismatchesOf({ versions }: Requirement, observation = NOT_READ): Mismatch[] {
  const mismatches: Mismatch[] = []
  for (const version of versions) {
    const mismatch = compare(version, observation)
    if (mismatch) mismatches.push({ source: version.recorded, holder: version.recorded.step, ...mismatch })
  }
  return mismatches
}

/**
 * What is wrong for a member of the audience, beyond what is wrong for the actor, who observed `ours`. No own edit
 * excuses these: where a member sees what the actor sees, the actor's own mismatches decide.
 */
export function mismatchesOfMember({ versions }: Requirement, theirs: Observation, ours = NOT_READ): Mismatch[] {
  const heldBy = (some: Version[], reason: Reason) =>
    some.map(({ recorded }) => ({ ...reason, source: recorded, holder: recorded.step }))
  if (!theirs.ok) {
    const { code, detail, isRightConfirmed } = theirs
    // Many origins say "missing" for what they hide.
    const isOfRights = code === 'source_forbidden' || (code === 'source_missing' && !isRightConfirmed)
    return !isOfRights && !ours.ok && ours.code === code ? [] : heldBy(versions, { code, detail })
  }
  const { digests } = theirs
  if (!digests || (ours.ok && ours.digests?.sourceHash === digests.sourceHash)) return []
  const differs = (version: Version) =>
    ![undefined, digests.sourceHash].includes(version.recorded.sourceHash) && !holdsByPassage(version, digests)
  // Under `match: access` only the actor's current text can show that a member's is another. In an outage, the actor's read denies.
  return heldBy(
    versions.filter((version) => differs(version) && (version.level !== 'access' || ours.ok || !isRetryable(ours))),
    OTHER_TEXT,
  )
}

/** Every version from which one or more links lead to `to`, or to what the origin stores as `to`. */
function versionsLeadingTo({ to, writtenHash }: NonNullable<Mismatch['change']>, links: Link[]): Set<string | null> {
  const origins = new Map<string | null, (string | null)[]>()
  for (const { fromHash, toHash } of links) if (!origins.get(toHash)?.push(fromHash)) origins.set(toHash, [fromHash])
  const versions = new Set([...(origins.get(to) ?? []), ...((writtenHash && origins.get(writtenHash)) || [])])
  for (const version of versions) for (const origin of origins.get(version) ?? []) versions.add(origin)
  return versions
}

export function notExcused(mismatches: readonly Mismatch[], links: readonly Link[]): Mismatch[] {
  if (links.length === 0) return [...mismatches]
  const linksOf = new Map<string, Link[]>()
  for (const link of links) if (!linksOf.get(sourceKey(link))?.push(link)) linksOf.set(sourceKey(link), [link])
  const excused = new Map<string, Set<string | null>>()
  return mismatches.filter(({ source, change }) => {
    if (!source || !change) return true
    const key = sourceKey(source)
    const versions = excused.get(key) ?? versionsLeadingTo(change, linksOf.get(key) ?? [])
    excused.set(key, versions)
    return change.from === 'any' ? ![...versions].some((version) => version !== null) : !versions.has(change.from)
  })
}
