import { isUtf8 } from 'node:buffer'
import { subtle } from 'node:crypto'
import { sha256 } from '../../protocol/digest.js'
import type { Work } from '../origin.js'
import type { Content, Reading } from '../reader.js'
import { Turns } from './pool.js'

/** A few milliseconds of hashing or parsing. */
const BYTES_PER_TURN = 1024 * 1024
/** Larger content is hashed on another thread. */
export const INLINE_HASH_BYTES = 256 * 1024

/** Leaves half of Node's threads to the file system. */
const hashing = new Turns(2)
const paused = new Set<{ bytes: number; resume(): void }>()
let spentBytes = 0

function spend(bytes: number): void {
  if (spentBytes === 0) setImmediate(startTurn)
  spentBytes += bytes + 1
}

function startTurn(): void {
  spentBytes = 0
  for (const task of paused) {
    if (spentBytes >= BYTES_PER_TURN) return
    paused.delete(task)
    spend(task.bytes)
    task.resume()
  }
}

/** Call it before each piece of a long job. All jobs share one allowance a turn, so that deadlines fire on time. */
export function pace(bytes: number): Promise<void> | undefined {
  if (spentBytes < BYTES_PER_TURN) return void spend(bytes)
  return new Promise((resume) => paused.add({ bytes, resume }))
}

export interface Described {
  revision?: string | undefined
  formerRevision?: string | undefined
  mediaType?: string | undefined
  /** When absent, the bytes decide. */
  isText?: boolean
}

export function readingOf(bytes: Buffer, described: Described, sourceHash = sha256(bytes)): Reading {
  const { revision = sourceHash, formerRevision, mediaType, isText = isUtf8(bytes) } = described
  const content: Content = { bytes, sourceHash, revision, isText, mediaType }
  if (formerRevision && formerRevision !== revision) content.formerRevision = formerRevision
  return { ok: true, content }
}

/** For a reading whose revision covers more than its bytes, and was their hash in 0.1.0. */
export const withFormerRevision = (reading: Reading): Reading =>
  reading.ok && reading.content && reading.content.revision !== reading.content.sourceHash
    ? { ok: true, content: { ...reading.content, formerRevision: reading.content.sourceHash } }
    : reading

/** As `readingOf`, for bytes of any size. */
export async function pacedReadingOf(bytes: Buffer, described: Described, work: Work): Promise<Reading> {
  if (bytes.length <= INLINE_HASH_BYTES) return readingOf(bytes, described)
  work.own(bytes)
  const digest = await hashing.run(work.signal, () => subtle.digest('SHA-256', bytes))
  return readingOf(bytes, described, Buffer.from(digest).toString('hex'))
}

/**
 * Empties large buffers that are of no more use. Left alone they would wait for a full collection, by which time
 * hundreds of MiB have piled up; moved to young objects, their memory goes with the next small one.
 */
export function dispose(buffers: Buffer[]): void {
  // A slice of something larger belongs to a pool or a driver. Some reads leave one spare byte at the end.
  const owned = buffers.filter(
    ({ buffer, byteOffset, length }) =>
      length > INLINE_HASH_BYTES && byteOffset === 0 && buffer.byteLength <= length + 1,
  )
  const transfer = [...new Set(owned.map(({ buffer }) => buffer as ArrayBuffer))]
  if (transfer.length > 0) structuredClone(transfer, { transfer })
}

/** Node's decoder skips what it does not understand, so that different texts would give the same bytes. */
export function decodeBase64(text: string): Buffer | undefined {
  const bytes = Buffer.from(text, 'base64')
  return bytes.toString('base64') === text ? bytes : undefined
}
