import { pipeline, type Readable, type Transform } from 'node:stream'
import { createBrotliDecompress, createInflateRaw, createUnzip } from 'node:zlib'
import { yieldIfDue } from '../../../runtime/yield.js'
import { failure, sourceTooLarge } from '../../driver.js'
import type { Failure } from '../../reader.js'
import type { Collector } from '../../reading/collector.js'

/** How much of a body is searched for signs that it is not the source. */
const START_BYTES = 64 * 1024
const MAX_CODINGS = 2
const CODINGS = ['gzip', 'x-gzip', 'deflate', 'br']

const unknownCoding = failure('source_unreadable', "The reply's Content-Encoding is not gzip, deflate or br.")

export const mediaTypeOf = (contentType: string): string | undefined =>
  /^[\w.+-]{1,127}\/[\w.+-]{1,127}/.exec(contentType)?.[0].toLowerCase()

/** A reply without a type is taken for HTML. */
export const isHtml = (contentType: string): boolean =>
  !contentType || /html(?!.*json)/i.test(contentType.split(';')[0] ?? '')

type Chunks = AsyncIterableIterator<Buffer>

/** Takes chunks until they have `size` bytes or end. */
async function take(chunks: Chunks, size: number, taken: Buffer[]): Promise<void> {
  for (let total = 0; total < size; ) {
    const { done, value } = await chunks.next()
    if (done) return
    taken.push(value)
    total += value.length
  }
}

async function* chain(taken: Buffer[], rest: Chunks): Chunks {
  yield* taken.splice(0)
  yield* rest
}

/** `deflate` should have a zlib header (RFC 9110, 8.4.1.2), but some servers send the bare stream. */
function decompressorFor(coding: string, start: Buffer): Transform {
  if (coding === 'br') return createBrotliDecompress()
  const header = start.length < 2 ? 0 : start.readUInt16BE()
  const isWrapped = header === 0x1f8b || ((header & 0x8f00) === 0x0800 && header % 31 === 0)
  return coding === 'deflate' && !isWrapped ? createInflateRaw() : createUnzip()
}

async function* decompress(chunks: Chunks, coding: string): Chunks {
  const taken: Buffer[] = []
  await take(chunks, 2, taken)
  const decompressor = decompressorFor(coding, Buffer.concat(taken, 2))
  yield* pipeline(chain(taken, chunks), decompressor, () => {})
}

/** A reply's body, decompressed: some servers compress unasked, and put the time into what they compress. */
export class Body {
  readonly #taken: Buffer[] = []

  private constructor(private readonly chunks: Chunks) {}

  static of(stream: Readable, contentEncoding: string): Body | Failure {
    const codings = contentEncoding
      .toLowerCase()
      .split(/[\s,]+/)
      .filter((coding) => coding && coding !== 'identity')
    if (codings.length > MAX_CODINGS || codings.some((coding) => !CODINGS.includes(coding))) return unknownCoding
    return new Body(codings.reduceRight(decompress, stream[Symbol.asyncIterator]() as Chunks))
  }

  /** What `readStart` has read so far, a character for each byte. */
  get start(): string {
    return Buffer.concat(this.#taken).toString('latin1', 0, START_BYTES)
  }

  async readStart(): Promise<void> {
    await take(this.chunks, START_BYTES, this.#taken)
    await yieldIfDue()
  }

  async collect(collector: Collector): Promise<Failure | undefined> {
    for await (const chunk of chain(this.#taken, this.chunks)) {
      await yieldIfDue()
      await collector.add(chunk)
      if (collector.isTooLarge) return sourceTooLarge
    }
    return undefined
  }
}
