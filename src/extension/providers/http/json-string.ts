import { isUtf8 } from 'node:buffer'
import { invalid } from '../../driver.js'
import { illFormedText } from '../../reading/reply.js'

export const QUOTE = 0x22
export const BACKSLASH = 0x5c
/** A surrogate pair, as two escapes. */
const LONGEST_ESCAPE_BYTES = 12
const UP_TO_QUOTE = /^[^"\\]*(?:\\.[^"\\]*)*/s

export const notJson = () => invalid('is not JSON')

function isEscaped(bytes: Buffer, at: number): boolean {
  let backslashes = 0
  while (bytes[at - backslashes - 1] === BACKSLASH) backslashes++
  return backslashes % 2 === 1
}

function closingQuote(bytes: Buffer): number {
  const first = bytes.indexOf(QUOTE)
  if (first < 0 || !isEscaped(bytes, first)) return first
  const end = UP_TO_QUOTE.exec(bytes.toString('latin1'))?.[0].length ?? 0
  return bytes[end] === QUOTE ? end : -1
}

/** Where to cut a string that goes on: inside neither an escape, a surrogate pair nor a character. */
function safeEnd(bytes: Buffer): number {
  const tailStart = Math.max(0, bytes.length - LONGEST_ESCAPE_BYTES)
  const tail = bytes.toString('latin1', tailStart)
  const unfinished = /(?:\\u[dD][89abAB]..)?(?:\\(?:u.{0,3})?)?$|[\xc0-\xff][\x80-\xbf]{0,2}$/sy
  for (let at = 0; at < tail.length; at++) {
    unfinished.lastIndex = at
    if (unfinished.test(tail) && !isEscaped(bytes, tailStart + at)) return tailStart + at
  }
  return bytes.length
}

function unescaped(bytes: Buffer): Buffer {
  if (!isUtf8(bytes)) throw notJson()
  // Without `\u`, every byte stands for itself or for ASCII, which spares decoding and encoding.
  const encoding = bytes.includes(BACKSLASH) && bytes.includes('\\u') ? 'utf8' : 'latin1'
  let text: string
  try {
    text = JSON.parse(`"${bytes.toString(encoding)}"`)
  } catch {
    throw notJson()
  }
  if (!text.isWellFormed()) throw illFormedText()
  return Buffer.from(text, encoding)
}

/** Unescapes as much of a JSON string's inside as `bytes` holds whole. */
export function readStringPart(bytes: Buffer): { piece: Buffer; usedBytes: number; isClosed: boolean } {
  const quote = closingQuote(bytes)
  const usedBytes = quote < 0 ? safeEnd(bytes) : quote
  return { piece: unescaped(bytes.subarray(0, usedBytes)), usedBytes, isClosed: quote >= 0 }
}
