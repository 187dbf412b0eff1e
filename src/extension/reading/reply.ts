import { sha256 } from '../../protocol/digest.js'
import { limits } from '../../protocol/limits.js'
import { type DriverContext, invalid, type Outcome, outcomes } from '../driver.js'
import type { RecheckRequest } from '../provider.js'
import { type Described, digestSource, digestsOf, needsWholeSource } from './digest.js'
import { SMALL_READ_BYTES } from './session.js'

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
  readonly outcomes: Outcome[]
  readonly #unanswered = new Map<unknown, number>()

  constructor(private readonly asked: RecheckRequest['sources']) {
    this.outcomes = new Array(asked.length)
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
      this.outcomes[index] = outcomes[status as keyof typeof outcomes]
      return undefined
    }
    const isText = text !== undefined && text !== null
    if (isText && base64 !== undefined && base64 !== null) throw invalid('has a source with both text and base64')
    const encoded = isText ? text : base64
    if (typeof encoded !== 'string') throw invalid('has no text or base64 for a source whose content was asked for')
    const revision = optionalText(entry.revision, 'revision')
    if (revision === '') throw invalid('has an empty revision')
    return {
      id: id as string,
      index,
      isText,
      encoded,
      revision,
      mediaType: optionalText(entry.mediaType, 'mediaType') || undefined,
    }
  }

  assertComplete(): void {
    if (this.#unanswered.size > 0) throw invalid('leaves out a source that was asked for')
  }
}

export const illFormedText = () => invalid('has text that is not well-formed Unicode')
export const badBase64 = () => invalid('has base64 that is not standard, padded and on one line')

/** Node's decoder skips what it does not understand, so that different texts would give the same bytes. */
export function decodeBase64(text: string): Buffer {
  const bytes = Buffer.from(text, 'base64')
  if (bytes.toString('base64') !== text) throw badBase64()
  return bytes
}

function decode({ isText, encoded }: Unread): Buffer {
  if (isText && !encoded.isWellFormed()) throw illFormedText()
  return isText ? Buffer.from(encoded) : decodeBase64(encoded)
}

export function entriesOf(reply: unknown): unknown[] {
  const entries = isRecord(reply) ? reply.sources : undefined
  if (!Array.isArray(entries)) throw invalid('has no list of sources')
  return entries
}

/** Validates and hashes a whole reply to `recheck`. */
export async function readReply(
  reply: unknown,
  asked: RecheckRequest['sources'],
  context: DriverContext,
): Promise<Outcome[]> {
  const answers = new Answers(asked)
  const unread = entriesOf(reply).map((entry) => answers.accept(entry))
  answers.assertComplete()
  let unpausedLength = 0
  for (const source of unread) {
    if (!source) continue
    unpausedLength += source.encoded.length
    if (unpausedLength > SMALL_READ_BYTES) {
      unpausedLength = 0
      await context.pause()
    }
    answers.outcomes[source.index] = readAtOnce(source, context) ?? (await readInSlices(source, context))
  }
  return answers.outcomes
}

const sizeOf = ({ encoded, isText }: Unread): number => Buffer.byteLength(encoded, isText ? 'utf8' : 'base64')

/** What most gates need: the hash of a short text, which takes no memory and no waiting. */
function readAtOnce(source: Unread, context: DriverContext): Outcome | undefined {
  const { encoded, isText } = source
  if (!isText || encoded.length > SMALL_READ_BYTES || needsWholeSource(context)) return undefined
  if (!encoded.isWellFormed()) throw illFormedText()
  const size = sizeOf(source)
  return context.admit(size) ?? { ok: true, digests: digestsOf(sha256(encoded), source), size }
}

async function readInSlices(source: Unread, context: DriverContext): Promise<Outcome> {
  const size = sizeOf(source)
  return context.admit(size) ?? context.hold(size).then(() => digestSource(decode(source), source, context))
}
