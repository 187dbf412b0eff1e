import type { Pause } from '../../extension/passages/lines.js'
import { findParts, passagesOf } from '../../extension/passages/passages.js'
import type { Content } from '../../extension/reader.js'
import { partOf } from '../../extension/reading/parts.js'
import { sha256 } from '../../protocol/digest.js'
import type { Item, Match, Range, Reason, Ref } from '../../protocol/types.js'
import { quoteFinder } from './quotes.js'

type Refusal = Omit<Reason, 'source'>

const OTHER_VERSION: Refusal = {
  code: 'source_changed',
  detail: 'The source is no longer the version that sourceHash names.',
}
const NO_QUOTE: Refusal = { code: 'excerpt_not_found', detail: 'The quote is not in the source.' }
const BAD_RANGE: Refusal = {
  code: 'excerpt_not_found',
  detail: "The range is past the source's end, or inside a character.",
}

/** The items that one request takes from one source. */
export class Excerpts {
  readonly #findQuote: ReturnType<typeof quoteFinder>
  readonly #ranged: [Item, Range][] = []

  constructor(
    private readonly content: Content,
    private readonly match: Match,
    private readonly pause: Pause,
  ) {
    this.#findQuote = quoteFinder(content, pause)
  }

  async take(ref: Ref): Promise<{ item: Item; byteLength: number } | Reason> {
    const source = { provider: ref.provider, id: ref.id }
    const { revision, sourceHash, isText, mediaType, bytes } = this.content
    const range = await this.#rangeOf(ref)
    if (range && 'code' in range) return { ...range, source }
    const part = range ? partOf(this.content, range) : bytes
    if (!part) return { ...BAD_RANGE, source }
    const body = isText ? { text: part.toString() } : { base64: part.toString('base64') }
    const inputSha256 = range ? sha256(part) : sourceHash
    const item: Item = { ...source, revision, sourceHash, inputSha256, range, ...body, mediaType }
    if (range) this.#ranged.push([item, range])
    return { item, byteLength: part.length }
  }

  /** Call it after the last `take`, since one pass over the source serves all its items. */
  async addPassages(): Promise<void> {
    if (this.match !== 'passage' || this.#ranged.length === 0) return
    const passages = await passagesOf(
      this.content.bytes,
      this.#ranged.map(([, range]) => range),
      this.pause,
    )
    for (const [index, [item]] of this.#ranged.entries()) item.passage = passages[index]
  }

  /** `undefined` for the whole source. */
  async #rangeOf({ range, quote, sourceHash, passage }: Ref): Promise<Range | Refusal | undefined> {
    const isOutdated = sourceHash !== undefined && sourceHash !== this.content.sourceHash
    if (isOutdated && this.match !== 'passage') return OTHER_VERSION
    if (quote !== undefined) return (await this.#findQuote(quote)) ?? (isOutdated ? OTHER_VERSION : NO_QUOTE)
    if (!isOutdated) return range
    if (!range || !passage) return OTHER_VERSION
    const [found] = (await findParts(this.content.bytes, [{ ...range, passage }], this.pause)).values()
    return found?.range ?? OTHER_VERSION
  }
}
