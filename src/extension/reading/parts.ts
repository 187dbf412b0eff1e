import type { Range } from '../../protocol/types.js'
import type { Content } from '../reader.js'

const isInsideCharacter = (bytes: Buffer, offset: number): boolean => ((bytes[offset] ?? 0) & 0xc0) === 0x80

/** `undefined` for a range past the end, or inside a character of a text. */
export function partOf(
  { bytes, isText }: Pick<Content, 'bytes' | 'isText'>,
  { start, end }: Range,
): Buffer | undefined {
  if (end > bytes.length || (isText && (isInsideCharacter(bytes, start) || isInsideCharacter(bytes, end))))
    return undefined
  return bytes.subarray(start, end)
}
