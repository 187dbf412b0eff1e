import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, concatBytes } from '@noble/hashes/utils.js'
import canonicalize from 'canonicalize'
import { builtIn } from './shared-state.js'

// The package's types declare a default export, but it is CommonJS and exports the function itself.
const serialize = canonicalize as unknown as (value: unknown) => string

const utf8 = (text: string): Uint8Array => new TextEncoder().encode(text)

// Node's own is several times quicker, and an adapter hashes every message of a chat at each step.
const nativeHash = builtIn?.('node:crypto')?.hash

export const hashContent = (content: string | Uint8Array): string =>
  nativeHash?.('sha256', content, 'hex') ?? bytesToHex(sha256(typeof content === 'string' ? utf8(content) : content))

/** UTF-8 would turn every lone surrogate into U+FFFD. No UTF-8 holds 0xFF, so this form collides with no text. */
const hashText = (text: string): string =>
  hashContent(text.isWellFormed() ? text : concatBytes(Uint8Array.of(0xff), utf8(JSON.stringify(text))))

/** JSON writes a Map, a stream or an error as `{}`, so a hash of it would bind nothing. */
function refuseLossy(_key: string, value: unknown): unknown {
  const kind = Object.prototype.toString.call(value).slice(8, -1)
  const isList = kind === 'Array' || (ArrayBuffer.isView(value) && kind !== 'DataView')
  const isOpaque = typeof value === 'object' && value !== null && kind !== 'Object' && !isList
  const isNonFinite = typeof value === 'number' && !Number.isFinite(value)
  if (isOpaque || isNonFinite) {
    throw new TypeError(`JSON can't hold this ${isNonFinite ? value : kind}. Use a string or plain JSON data.`)
  }
  return value
}

/** A string as UTF-8, anything else as RFC 8785 JSON. A value hashes the same after a round trip through JSON. */
export function hashValue(value: unknown): string {
  if (typeof value === 'string') return hashText(value)
  if (typeof value === 'function') throw new TypeError("JSON can't hold a function. Use a string or plain JSON data.")
  const plain: unknown = JSON.parse(JSON.stringify(value, refuseLossy) ?? 'null')
  return typeof plain === 'string' ? hashText(plain) : hashContent(serialize(plain))
}
