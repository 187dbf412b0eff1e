import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { sha256 } from '../../protocol/digest.js'
import type { Content, Reading } from '../reader.js'

/** Under a millisecond of hashing or decoding. */
export const SLICE_BYTES = 256 * 1024

let bytesThisTurn = 0

/** Call it with the size of each piece of work. It asks for a pause whenever the timers are owed a turn. */
export function pace(bytes: number): Promise<void> | undefined {
  if (bytesThisTurn === 0) setImmediate(() => (bytesThisTurn = 0))
  bytesThisTurn += bytes + 1
  return bytesThisTurn > 4 * SLICE_BYTES ? nextTurn() : undefined
}

export interface Described {
  revision?: string | undefined
  mediaType?: string | undefined
  /** When absent, the bytes decide. */
  isText?: boolean
}

export function readingOf(bytes: Buffer, described: Described, sourceHash = sha256(bytes)): Reading {
  const { revision = sourceHash, mediaType, isText = isUtf8(bytes) } = described
  const content: Content = { bytes, sourceHash, revision, isText, mediaType }
  return { ok: true, content }
}

/** As `readingOf`, for bytes of any size. */
export async function pacedReadingOf(bytes: Buffer, described: Described, signal: AbortSignal): Promise<Reading> {
  const hash = createHash('sha256')
  for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
    const slice = bytes.subarray(start, start + SLICE_BYTES)
    await pace(slice.length)
    signal.throwIfAborted()
    hash.update(slice)
  }
  return readingOf(bytes, described, hash.digest('hex'))
}

/** Node's decoder skips what it does not understand, so that different texts would give the same bytes. */
export function decodeBase64(text: string): Buffer | undefined {
  const bytes = Buffer.from(text, 'base64')
  return bytes.toString('base64') === text ? bytes : undefined
}
