import { isUtf8 } from 'node:buffer'
// Node's own decoder reads windows-1252 as Latin-1 in some versions, so that € is lost.
import { normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js'
import sniffEncoding from 'html-encoding-sniffer'

const LATE_DECLARATION_BYTES = 64 * 1024

/** The `replacement` encoding decodes every page to the same character, so its labels count as unknown. */
function usable(label = ''): string | undefined {
  const encoding = normalizeEncoding(label)
  return encoding && encoding !== 'replacement' ? encoding : undefined
}

const labelIn = (text: string) => /(?:charset|encoding)\s*=\s*["']?([\w.:-]+)/i.exec(text)?.[1]

/** As HTML orders them: a byte order mark, the header, a `<meta>` in the first 1,024 bytes, and then a guess. */
export function encodingOf(bytes: Buffer, contentType: string): string {
  const transportLayerEncodingLabel = usable(labelIn(contentType))
  const declared = usable(sniffEncoding(bytes, { transportLayerEncodingLabel, defaultEncoding: '' }))
  if (declared) return declared
  const late = usable(labelIn(bytes.toString('latin1', 0, LATE_DECLARATION_BYTES)))
  if (isUtf8(bytes) && late !== 'iso-2022-jp') return 'utf-8'
  return late && !late.startsWith('utf-') ? late : 'windows-1252'
}

export const decode = (bytes: Buffer, encoding: string): string => new TextDecoder(encoding).decode(bytes)

/** Whether decoding turns some of the bytes into U+FFFD. */
export function isMalformed(bytes: Buffer, encoding: string): boolean {
  try {
    new TextDecoder(encoding, { fatal: true }).decode(bytes)
    return false
  } catch {
    return true
  }
}

/** Keeps ASCII, and gives every other byte a character of its own. */
export const decodeBytewise = (bytes: Buffer): string => decode(bytes, 'x-user-defined')
