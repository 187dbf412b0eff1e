// Holds each recorded version against what the provider returned. Pure.
import type { Content, Reading } from '../../extension/reader.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Link, Recorded } from '../../store/queries/receipts.js'
import type { Fault } from './fault.js'

/** A fault that the agent's own edits would excuse, if their links lead from `from` to `to`. */
export interface Mismatch extends Fault {
  /** `from: 'any'` for a source whose version does not count. `to: null` for one that is gone. */
  change?: { from: string; to: string | null; writtenHash?: string | undefined }
}

export interface Current {
  reading: Reading
  /** Whether the version counts, or only the right to read. */
  isExact: boolean
  /** The hash of the recorded range in the current content; `undefined` if there is no such range. */
  partHash: string | undefined
}

function compareContent(source: Recorded, content: Content, partHash: string | undefined): Mismatch | undefined {
  const changed = { code: 'source_changed', source, holder: source.step } as const
  const change = { from: source.sourceHash ?? '', to: content.sourceHash, writtenHash: content.writtenHash }
  if (source.sourceHash !== content.sourceHash)
    return { ...changed, change, detail: "The source's content has changed." }
  if (partHash === undefined)
    return { ...changed, code: 'excerpt_not_found', detail: 'The recorded range is not in the source.' }
  if (partHash !== source.inputSha256)
    return { ...changed, detail: 'The part that was used is not what the source holds there.' }
  if (source.revision !== content.revision && source.revision !== (content.formerRevision ?? content.revision))
    return { ...changed, change, detail: 'The source has another revision.' }
  return undefined
}

export function compare(source: Recorded, { reading, isExact, partHash }: Current): Mismatch | undefined {
  const holder = source.step
  if (!reading.ok) {
    const fault = { code: reading.code, detail: reading.detail, source, holder }
    return fault.code === 'source_missing'
      ? { ...fault, change: { from: isExact ? (source.sourceHash ?? '') : 'any', to: null } }
      : fault
  }
  if (!isExact) return undefined
  if (!reading.content) return { code: 'provider_invalid', source, holder, detail: 'The provider sent no content.' }
  return compareContent(source, reading.content, partHash)
}

/** Every version from which one or more links lead to `to`, or to what the origin stores as `to`. */
function versionsLeadingTo({ to, writtenHash }: NonNullable<Mismatch['change']>, links: Link[]): Set<string | null> {
  const origins = new Map<string | null, (string | null)[]>()
  for (const { fromHash, toHash } of links) if (!origins.get(toHash)?.push(fromHash)) origins.set(toHash, [fromHash])
  const versions = new Set([...(origins.get(to) ?? []), ...((writtenHash && origins.get(writtenHash)) || [])])
  for (const version of versions) for (const origin of origins.get(version) ?? []) versions.add(origin)
  return versions
}

export function notExcused(mismatches: readonly Mismatch[], links: readonly Link[]): Fault[] {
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
