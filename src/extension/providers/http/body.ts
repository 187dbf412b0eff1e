import { isUtf8 } from 'node:buffer'
import { limits } from '../../../protocol/limits.js'
import { Fault, gateTooLarge, invalid, sourceTooLarge, type Work } from '../../origin.js'
import type { RecheckRequest } from '../../provider.js'
import type { Reading } from '../../reader.js'
import { Collector } from '../../reading/collector.js'
import { decodeBase64, pace } from '../../reading/content.js'
import { Answers, badBase64, entriesOf, illFormedText, readReply } from '../../reading/reply.js'
import { parseJson, ReplyScanner, type ScanEvent } from './reply-scanner.js'

/** Up to this size a reply is parsed in one piece, which is quicker. */
const WHOLE_REPLY_BYTES = 1024 * 1024
/** What it may have of that before it counts against the budget, and takes its turn. */
const SMALL_REPLY_BYTES = 96 * 1024
const MAX_SKIPPED_BYTES = limits.maxGateBytes - limits.maxSourceBytes
const MAX_SEARCH_REPLY_BYTES = 4 * 1024 * 1024

type Asked = RecheckRequest['sources']

/** The `text` or `base64` of one entry, as it arrives. */
class Field {
  readonly collector: Collector
  #undecoded = ''
  #isPadded = false

  constructor(
    private readonly isText: boolean,
    work: Work,
  ) {
    this.collector = new Collector(work)
  }

  add(piece: Buffer): Promise<void> {
    return this.collector.add(this.isText ? piece : this.#decode(piece))
  }

  get isCutShort(): boolean {
    return this.#undecoded !== ''
  }

  #decode(piece: Buffer): Buffer {
    const text = this.#undecoded + piece.toString('latin1')
    const whole = text.slice(0, text.length - (text.length % 4))
    const bytes = decodeBase64(whole)
    if (!bytes || (this.#isPadded && text !== '')) throw badBase64()
    this.#isPadded ||= whole.endsWith('=')
    this.#undecoded = text.slice(whole.length)
    return bytes
  }
}

/** Reads a large reply piece by piece, so that it is never in memory as JSON and never stalls the event loop. */
class StreamedReply {
  readonly #scanner = new ReplyScanner()
  readonly #answers: Answers
  readonly #hashed: Promise<void>[] = []
  #field: Field | undefined
  #skippedBytes = 0

  constructor(
    private readonly asked: Asked,
    private readonly work: Work,
  ) {
    this.#answers = new Answers(asked)
  }

  async write(chunk: Buffer): Promise<void> {
    await pace(chunk.length)
    this.work.signal.throwIfAborted()
    for (const event of this.#scanner.scan(chunk)) await this.#take(event)
  }

  async end(): Promise<Reading[]> {
    // The scanner passes over entries that are no objects, and of two lists the last one counts.
    const entries = entriesOf(this.#scanner.end())
    if (!entries.every((entry) => entry instanceof Object)) throw invalid('has a source that is not an object')
    if (entries.length !== this.asked.length) throw invalid('has too many or too few sources')
    this.#answers.assertComplete()
    await Promise.all(this.#hashed)
    return this.#answers.readings
  }

  /** Its memory counts as free only once nothing is being hashed. */
  async stopped(): Promise<void> {
    this.#field?.collector.discard()
    await Promise.allSettled(this.#hashed)
  }

  async #take(event: ScanEvent): Promise<void> {
    if (event.kind === 'entry') return this.#closeEntry(event.entry)
    if (event.kind === 'content') {
      if (this.#field) throw invalid('has a source with both text and base64')
      if (this.work.admit(0)) throw this.#overLimit()
      this.#field = new Field(event.field === 'text', this.work)
    } else if (this.#field) {
      await this.#field.add(event.piece)
      // A source that is too large is skipped for the sake of the others, but not without end.
      if (this.#field.collector.isTooLarge) this.#skippedBytes += event.piece.length
      if (this.#skippedBytes > MAX_SKIPPED_BYTES) throw this.#overLimit()
    }
  }

  /** The rest of the reply stays unread. Unless that is one source, no single one can be blamed. */
  #overLimit(): Fault {
    if (this.asked.length === 1 && this.#skippedBytes > 0) return new Fault('limit_exceeded', sourceTooLarge.detail)
    this.work.exceed()
    return new Fault('limit_exceeded', gateTooLarge.detail)
  }

  #closeEntry(entry: unknown): void {
    const field = this.#field
    this.#field = undefined
    const source = this.#answers.accept(entry)
    if (!source) {
      field?.collector.discard()
      return
    }
    if (!field || field.isCutShort) throw badBase64()
    // The next source is parsed while this one is hashed. A failure shows at the end.
    const hashed = field.collector.reading(source).then((reading) => {
      if (source.isText && reading.ok && reading.content && !isUtf8(reading.content.bytes)) throw illFormedText()
      this.#answers.readings[source.index] = reading
    })
    hashed.catch(() => {})
    this.#hashed.push(hashed)
  }
}

export async function readRecheckBody(
  body: AsyncIterable<Buffer>,
  asked: Asked,
  work: Work,
  wholeBytes = WHOLE_REPLY_BYTES,
): Promise<Reading[]> {
  const chunks: Buffer[] = []
  let size = 0
  let heldBytes = 0
  let streamed: StreamedReply | undefined
  function handOver(): Buffer[] {
    if (heldBytes > 0) work.free(heldBytes)
    heldBytes = 0
    return chunks.splice(0)
  }
  try {
    for await (const chunk of body) {
      chunks.push(chunk)
      size += chunk.length
      if (size > wholeBytes) {
        streamed ??= new StreamedReply(asked, work)
        for (const waiting of handOver()) await streamed.write(waiting)
      } else if (size > SMALL_REPLY_BYTES) {
        await work.hold(chunk.length)
        heldBytes += chunk.length
      }
    }
    if (streamed) return await streamed.end()
    if (size > SMALL_REPLY_BYTES) await pace(size)
    return await readReply(parseJson(Buffer.concat(handOver())), asked, work)
  } finally {
    if (streamed) await streamed.stopped()
  }
}

export async function readJson(body: AsyncIterable<Buffer>, work: Work): Promise<unknown> {
  const collector = new Collector(work)
  for await (const chunk of body) {
    await collector.add(chunk)
    if (collector.size > MAX_SEARCH_REPLY_BYTES) throw invalid('to a search is over 4 MiB')
  }
  await pace(collector.size)
  return parseJson(collector.bytes())
}
