import { readFileSync } from 'node:fs'
import { ConfigError } from '../../protocol/errors.js'

/** A reply that was saved to a file, maybe by a Windows shell: with a byte order mark, as UTF-16, with CRLF. */
export function readSaved(file: string): string {
  let bytes: Buffer
  try {
    bytes = readFileSync(file)
  } catch (error) {
    throw new ConfigError(`Can't read ${file} (${(error as NodeJS.ErrnoException).code}).`)
  }
  const mark = bytes.toString('hex', 0, 2)
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8'
  return new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n')
}

/** Names from a store or a bundle must not move a terminal's cursor, or pass for a line of their own. */
export const printable = (text: string): string =>
  text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, (unsafe) => `\\u{${unsafe.codePointAt(0)?.toString(16)}}`)
