import type { Content } from '../../extension/reader.js'
import { partOf } from '../../extension/reading/parts.js'
import { sha256 } from '../../protocol/digest.js'
import type { Item, Range, Reason, Ref } from '../../protocol/types.js'

function findQuote({ bytes }: Content, quote: string): Range | undefined {
  const needle = Buffer.from(quote)
  const start = bytes.indexOf(needle)
  return start < 0 ? undefined : { start, end: start + needle.length }
}

export function excerpt(ref: Ref, content: Content): { item: Item; byteLength: number } | Reason {
  const source = { provider: ref.provider, id: ref.id }
  const { revision, sourceHash, isText, mediaType } = content
  if (ref.sourceHash && ref.sourceHash !== sourceHash) {
    return { code: 'source_changed', source, detail: 'The source is no longer the version that sourceHash names.' }
  }
  const range = ref.quote === undefined ? ref.range : findQuote(content, ref.quote)
  if (ref.quote !== undefined && !range)
    return { code: 'excerpt_not_found', source, detail: 'The quote is not in the source.' }
  const part = range ? partOf(content, range) : content.bytes
  if (!part)
    return { code: 'excerpt_not_found', source, detail: "The range is past the source's end, or inside a character." }
  const body = isText ? { text: part.toString() } : { base64: part.toString('base64') }
  const inputSha256 = range ? sha256(part) : sourceHash
  return { item: { ...source, revision, sourceHash, inputSha256, range, ...body, mediaType }, byteLength: part.length }
}
