import { limits } from '../../../protocol/limits.js'
import { type DriverContext, gateTooLarge, invalid, type Outcome, ProviderError, sourceTooLarge } from '../../driver.js'
import type { RecheckRequest } from '../../provider.js'
import { Collector } from '../../reading/collector.js'
import { Answers, badBase64, decodeBase64, entriesOf, readReply } from '../../reading/reply.js'
import { SMALL_READ_BYTES } from '../../reading/session.js'
import { parseJson, ReplyScanner, type ScanEvent } from './reply-scanner.js'

/** Up to this size a reply is parsed in one piece, which is quicker, if there is memory for it. */
const WHOLE_REPLY_BYTES = 1024 * 1024
const MAX_SKIPPED_BYTES = limits.maxGateBytes - limits.maxSourceBytes
const MAX_SEARCH_REPLY_BYTES = 4 * 1024 * 1024

type Asked = RecheckRequest['sources']

/** Decodes base64 that arrives in pieces of any length. */
class Base64Decoder {
  undecoded = ''
  #isPadded = false

  decode(piece: Buffer): Buffer {
    const text = this.undecoded + piece.toString('latin1')
    if (this.#isPadded && text !== '') throw badBase64()
    const whole = text.slice(0, text.length - (text.length % 4))
    this.#isPadded ||= whole.endsWith('=')
    this.undecoded = text.slice(whole.length)
    return decodeBase64(whole)
  }
}

/** Reads a large reply piece by piece, so that it is never in memory as JSON and never stalls the event loop. */
class StreamedReply {
  readonly #scanner = new ReplyScanner()
  readonly #answers: Answers
  /** The `text` or `base64` of the entry that is arriving. */
  #field: { collector: Collector; base64: Base64Decoder | undefined } | undefined
  #skippedBytes = 0

  constructor(
    private readonly asked: Asked,
    private readonly context: DriverContext,
  ) {
    this.#answers = new Answers(asked)
  }

  async write(chunk: Buffer): Promise<void> {
    await this.context.pause()
    for (const event of this.#scanner.scan(chunk)) await this.#take(event)
  }

  end(): Outcome[] {
    // The scanner passes over entries that are no objects, and of two lists the last one counts.
    const entries = entriesOf(this.#scanner.end())
    if (!entries.every((entry) => entry instanceof Object)) throw invalid('has a source that is not an object')
    if (entries.length !== this.asked.length) throw invalid('has too many or too few sources')
    this.#answers.assertComplete()
    return this.#answers.outcomes
  }

  async #take(event: ScanEvent): Promise<void> {
    if (event.kind === 'entry') return this.#closeEntry(event.entry)
    if (event.kind === 'content') {
      if (this.#field) throw invalid('has a source with both text and base64')
      if (this.context.admit(0)) throw this.#overLimit()
      const base64 = event.field === 'base64' ? new Base64Decoder() : undefined
      this.#field = { collector: new Collector(this.context), base64 }
    } else if (this.#field) {
      const { collector, base64 } = this.#field
      await collector.add(base64?.decode(event.piece) ?? event.piece)
      // A source that is too large is skipped so that the others can be read, but only up to a limit.
      if (collector.isTooLarge) this.#skippedBytes += event.piece.length
      if (this.#skippedBytes > MAX_SKIPPED_BYTES) throw this.#overLimit()
    }
  }

  /** The rest of the reply stays unread. The error names a source's limit only if just one was asked for. */
  #overLimit(): ProviderError {
    if (this.asked.length === 1 && this.#skippedBytes > 0)
      return new ProviderError('limit_exceeded', sourceTooLarge.detail)
    this.context.exceed()
    return new ProviderError('limit_exceeded', gateTooLarge.detail)
  }

  async #closeEntry(entry: unknown): Promise<void> {
    const field = this.#field
    this.#field = undefined
    const source = this.#answers.accept(entry)
    if (!source) return field?.collector.discard()
    if (!field || field.base64?.undecoded) throw badBase64()
    this.#answers.outcomes[source.index] = await field.collector.digest(source)
  }
}

export async function readRecheckBody(
  body: AsyncIterable<Buffer>,
  asked: Asked,
  context: DriverContext,
  wholeBytes = WHOLE_REPLY_BYTES,
): Promise<Outcome[]> {
  const held: Buffer[] = []
  let heldBytes = 0
  let streamed: StreamedReply | undefined
  for await (const chunk of body) {
    if (!streamed && heldBytes + chunk.length <= wholeBytes && context.tryHold(chunk.length)) {
      held.push(chunk)
      heldBytes += chunk.length
      continue
    }
    if (!streamed) context.free(heldBytes)
    streamed ??= new StreamedReply(asked, context)
    for (const waiting of [...held.splice(0), chunk]) await streamed.write(waiting)
  }
  if (streamed) return streamed.end()
  if (heldBytes > SMALL_READ_BYTES) await context.pause()
  context.free(heldBytes)
  return readReply(parseJson(Buffer.concat(held.splice(0))), asked, context)
}

export async function readJson(body: AsyncIterable<Buffer>, context: DriverContext): Promise<unknown> {
  const collector = new Collector(context, true)
  for await (const chunk of body) {
    await collector.add(chunk)
    if (collector.size > MAX_SEARCH_REPLY_BYTES) throw invalid('to a search is over 4 MiB')
  }
  await context.pause()
  return parseJson(collector.bytes)
}
