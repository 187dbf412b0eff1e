// Node's own decoder differs between its versions.
import { TextDecoder } from '@exodus/bytes/encoding.js'
import { unreadable } from './task.js'

const malformed = () => unreadable('This text is damaged: its bytes are not valid in its declared encoding.')

/** The Encoding Standard leaves UTF-32 out. Only a byte order mark declares it. */
function decodeUtf32(bytes: Buffer, isLittleEndian: boolean): string {
  let text = ''
  for (let at = 4; at < bytes.length; at += 4)
    text += String.fromCodePoint(isLittleEndian ? bytes.readUInt32LE(at) : bytes.readUInt32BE(at))
  if (!text.isWellFormed()) throw malformed()
  return text
}

/** Drops a byte order mark. Malformed bytes are refused, since different ones would all become U+FFFD. */
export function decodeText(bytes: Buffer, encoding: string): string {
  try {
    if (encoding.startsWith('utf-32')) return decodeUtf32(bytes, encoding === 'utf-32le')
    return new TextDecoder(encoding, { fatal: true }).decode(bytes)
  } catch {
    throw malformed()
  }
}
