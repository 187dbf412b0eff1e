import { invalid } from '../../origin.js'
import { illFormedText } from '../../reading/reply.js'

export const QUOTE = 0x22
export const BACKSLASH = 0x5c
const LETTER_U = 0x75

export const notJson = () => invalid('is not JSON')

const shortEscapes = new Uint8Array(256)
for (const letter of '"\\/bfnrt') shortEscapes[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0)

const hexDigits = new Int8Array(256).fill(-1)
for (const digit of '0123456789abcdefABCDEF') hexDigits[digit.charCodeAt(0)] = Number.parseInt(digit, 16)

const hexAt = (bytes: Buffer, at: number): number => hexDigits[bytes[at] ?? 0] ?? -1

/** The code unit of the `\uXXXX` at `at`; negative if that is not one. */
const unitAt = (bytes: Buffer, at: number): number =>
  (hexAt(bytes, at + 2) << 12) | (hexAt(bytes, at + 3) << 8) | (hexAt(bytes, at + 4) << 4) | hexAt(bytes, at + 5)

function writeUtf8(bytes: Buffer, at: number, codePoint: number): number {
  const following = codePoint < 0x80 ? 0 : codePoint < 0x800 ? 1 : codePoint < 0x10000 ? 2 : 3
  bytes[at] = following === 0 ? codePoint : (0xff80 >> following) | (codePoint >> (6 * following))
  for (let n = 1; n <= following; n++) bytes[at + n] = 0x80 | ((codePoint >> (6 * (following - n))) & 0x3f)
  return at + following + 1
}

/**
 * Unescapes part of a JSON string to UTF-8, in place. It stops at the closing quote, at the end of `bytes`, or
 * before an escape that is cut short. `next` is where it stopped.
 */
export function unescapeInPlace(bytes: Buffer, start: number): { piece: Buffer; next: number } {
  const end = bytes.length
  let next = start
  let written = start
  while (next < end) {
    const byte = bytes[next] ?? 0
    if (byte === QUOTE) break
    if (byte < 0x20) throw notJson()
    if (byte !== BACKSLASH) {
      bytes[written++] = byte
      next++
      continue
    }
    if (next + 2 > end) break
    const letter = bytes[next + 1] ?? 0
    if (letter !== LETTER_U) {
      const meant = shortEscapes[letter]
      if (!meant) throw notJson()
      bytes[written++] = meant
      next += 2
      continue
    }
    if (next + 6 > end) break
    let codePoint = unitAt(bytes, next)
    if (codePoint < 0) throw notJson()
    if (codePoint >= 0xd800 && codePoint <= 0xdfff) {
      if (next + 12 > end) break
      const low = bytes[next + 6] === BACKSLASH && bytes[next + 7] === LETTER_U ? unitAt(bytes, next + 6) : 0
      if (codePoint >= 0xdc00 || low < 0xdc00 || low > 0xdfff) throw illFormedText()
      codePoint = 0x10000 + ((codePoint - 0xd800) << 10) + (low - 0xdc00)
      next += 6
    }
    next += 6
    written = writeUtf8(bytes, written, codePoint)
  }
  return { piece: bytes.subarray(start, written), next }
}
