import { limits } from '../../protocol/limits.js'
import { invalid, outcomes, type Work } from '../origin.js'
import type { RecheckRequest } from '../provider.js'
import type { Reading } from '../reader.js'
import { type Described, decodeBase64, INLINE_HASH_BYTES, pace, pacedReadingOf, readingOf } from './content.js'

/** An entry that has passed its checks, and whose content is still to be read. */
export interface Unread extends Described {
  index: number
  isText: boolean
  encoded: string
}

const isRecord = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null

function optionalText(value: unknown, field: string): string | undefined {
  // Many languages write an absent field as null.
  if (value === undefined || value === null) return undefined
  const isSound = typeof value === 'string' && value.isWellFormed() && !value.includes('\0')
  if (isSound && Buffer.byteLength(value) <= limits.maxTextBytes) return value
  throw invalid(`has a ${field} that is not well-formed text of up to 1,024 bytes without NUL`)
}

/** Holds a reply's entries against the request: each id exactly once, and no other. */
export class Answers {
  readonly readings: Reading[]
  readonly #unanswered = new Map<unknown, number>()

  constructor(private readonly asked: RecheckRequest['sources']) {
    this.readings = new Array(asked.length)
    for (const [index, { id }] of asked.entries()) this.#unanswered.set(id, index)
  }

  /** Reads each field once, so that a provider which changes its reply later changes nothing. */
  accept(entry: unknown): Unread | undefined {
    if (!isRecord(entry)) throw invalid('has a source that is not an object')
    const { id, status, text, base64 } = entry
    const index = this.#unanswered.get(id)
    if (index === undefined) throw invalid('has an id twice, or one that was not asked for')
    this.#unanswered.delete(id)
    if (typeof status !== 'string' || !Object.hasOwn(outcomes, status)) throw invalid('has an unknown status')
    if (status !== 'ok' || !this.asked[index]?.content) {
      this.readings[index] = outcomes[status as keyof typeof outcomes]
      return undefined
    }
    const isText = text !== undefined && text !== null
    if (isText && base64 !== undefined && base64 !== null) throw invalid('has a source with both text and base64')
    const encoded = isText ? text : base64
    if (typeof encoded !== 'string') throw invalid('has no text or base64 for a source whose content was asked for')
    const revision = optionalText(entry.revision, 'revision')
    if (revision === '') throw invalid('has an empty revision')
    return { index, isText, encoded, revision, mediaType: optionalText(entry.mediaType, 'mediaType') || undefined }
  }

  assertComplete(): void {
    if (this.#unanswered.size > 0) throw invalid('leaves out a source that was asked for')
  }
}

export const illFormedText = () => invalid('has text that is not well-formed Unicode')
export const badBase64 = () => invalid('has base64 that is not standard, padded and on one line')

function decode({ isText, encoded }: Unread): Buffer {
  if (isText && !encoded.isWellFormed()) throw illFormedText()
  const bytes = isText ? Buffer.from(encoded) : decodeBase64(encoded)
  if (!bytes) throw badBase64()
  return bytes
}

export function entriesOf(reply: unknown): unknown[] {
  const entries = isRecord(reply) ? reply.sources : undefined
  if (!Array.isArray(entries)) throw invalid('has no list of sources')
  return entries
}

/** Validates and hashes a whole reply to `recheck`. */
export async function readReply(reply: unknown, asked: RecheckRequest['sources'], work: Work): Promise<Reading[]> {
  const answers = new Answers(asked)
  const unread: Unread[] = []
  for (const entry of entriesOf(reply)) {
    const source = answers.accept(entry)
    if (source) unread.push(source)
  }
  answers.assertComplete()
  let totalBytes = 0
  for (const source of unread) {
    const size = Buffer.byteLength(source.encoded, source.isText ? 'utf8' : 'base64')
    const refusal = work.admit(size)
    if (refusal) {
      answers.readings[source.index] = refusal
      continue
    }
    const room = work.hold(size)
    if (room) await room
    totalBytes += size
    // A small reply never waits its turn behind large ones.
    if (totalBytes > INLINE_HASH_BYTES) await pace(size)
    work.signal.throwIfAborted()
    const bytes = decode(source)
    answers.readings[source.index] =
      size > INLINE_HASH_BYTES ? await pacedReadingOf(bytes, source, work) : readingOf(bytes, source)
  }
  return answers.readings
}
