// The one way from a driver's bytes to digests, for every provider.
import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'
import { sha256 } from '../../protocol/digest.js'
import type { Found, Outcome } from '../driver.js'
import { findParts } from '../passages/passages.js'
import type { Content, Digests, Part } from '../reader.js'
import { partOf } from './parts.js'
import type { DriverContext } from './session.js'

/** About a millisecond of hashing. */
const SLICE_BYTES = 512 * 1024

/** What a driver knows of a source besides its bytes. */
export interface Described {
  id: string
  /** Default: the hash. */
  revision?: string | undefined
  formerRevision?: string | undefined
  mediaType?: string | undefined
  /** The media type with its parameters, where `mediaType` has lost them. */
  contentType?: string | undefined
  /** When absent, the bytes decide. */
  isText?: boolean
  /** The bytes are a selector's text, which no rendition changes again. */
  isRendered?: boolean
  /** The hash of the bytes, where the gateway has computed it before. */
  sourceHash?: string | undefined
}

async function hashInSlices(bytes: Buffer, context: DriverContext): Promise<string> {
  const hash = createHash('sha256')
  for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
    await context.pause()
    hash.update(bytes.subarray(start, start + SLICE_BYTES))
  }
  return hash.digest('hex')
}

export function digestsOf(sourceHash: string, { revision = sourceHash, formerRevision }: Described): Digests {
  const digests: Digests = { sourceHash, revision, partHashes: [] }
  if (formerRevision && formerRevision !== revision) digests.formerRevision = formerRevision
  return digests
}

async function hashParts(
  content: Pick<Content, 'bytes' | 'isText'>,
  sourceHash: string,
  parts: readonly Part[],
  context: DriverContext,
) {
  const displaced = parts.filter((part) => part.passage && part.sourceHash !== sourceHash)
  const found = await findParts(content.bytes, displaced, () => context.pause())
  const hashes: (string | undefined)[] = []
  for (const part of parts) {
    const bytes = found.has(part) ? found.get(part)?.bytes() : partOf(content, part)
    hashes.push(bytes && (await hashInSlices(bytes, context)))
  }
  return hashes
}

function handOver(bytes: Buffer, digests: Digests, source: Described, { render }: DriverContext): Found {
  // Field by field, since a caller's object may hold the content once more, and this one may leave a child process.
  const { id, mediaType, contentType = mediaType, isText = false, isRendered } = source
  const described = { id, contentType, isText, isRendered }
  const found: Found = { ok: true, digests, size: bytes.length, body: { bytes, isText, mediaType }, described }
  return render?.(found) ?? found
}

/** Whether `digestSource` needs all of a source at once. If not, a `Collector` hashes it as it arrives. */
export const needsWholeSource = ({ plan }: DriverContext): boolean => plan.keepsContent || plan.parts.size > 0

/**
 * Hashes a source and the parts that the plan names. The caller has admitted `bytes` and holds memory for them, which
 * is freed here unless the plan keeps the content.
 */
export async function digestSource(bytes: Buffer, described: Described, context: DriverContext): Promise<Outcome> {
  const { keepsContent, isForRendition, parts } = context.plan
  const sourceHash = described.sourceHash ?? (context.isSmall ? sha256(bytes) : await hashInSlices(bytes, context))
  const digests = digestsOf(sourceHash, described)
  if (isForRendition) return handOver(bytes, digests, described, context)
  const ranges = parts.get(described.id) ?? []
  const isText = described.isText ?? ((keepsContent || ranges.length > 0) && isUtf8(bytes))
  if (ranges.length > 0) digests.partHashes = await hashParts({ bytes, isText }, digests.sourceHash, ranges, context)
  if (keepsContent)
    return { ok: true, digests, size: bytes.length, body: { bytes, isText, mediaType: described.mediaType } }
  context.free(bytes.length)
  return { ok: true, digests, size: bytes.length }
}

/** For a source whose revision covers more than its bytes, and was their hash in 0.1.0. */
export const withFormerRevision = (outcome: Outcome): Outcome =>
  outcome.ok && outcome.digests && outcome.digests.revision !== outcome.digests.sourceHash
    ? { ...outcome, digests: { ...outcome.digests, formerRevision: outcome.digests.sourceHash } }
    : outcome
