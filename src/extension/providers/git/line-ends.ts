import { createHash } from 'node:crypto'
import type { DriverContext } from '../../driver.js'
import type { Attributes } from './attributes.js'

const PIECE_BYTES = 64 * 1024

export const mayHaveHadCrlf = (bytes: Buffer): boolean => bytes.includes('\n') && !bytes.includes('\r\n')

/** What git takes for text with LF line ends, where it has to guess. */
export const isPlainText = (bytes: Buffer): boolean => !bytes.includes(0) && !bytes.includes('\r')

/** Whether `git add` turns CRLF into LF in a file. See gitattributes(5). */
export function convertsCrlf({ text, crlf, eol }: Attributes, autocrlf: boolean, isPlain: boolean): boolean {
  const mode = text ?? crlf ?? (eol === 'lf' || eol === 'crlf' ? 'set' : autocrlf ? 'auto' : 'unset')
  return mode === 'auto' ? isPlain : mode === 'set' || mode === 'input'
}

export async function hashWithCrlf(bytes: Buffer, context: DriverContext): Promise<string> {
  const hash = createHash('sha256')
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
    const piece = bytes.toString('latin1', start, start + PIECE_BYTES)
    await context.pause()
    hash.update(piece.replaceAll('\n', '\r\n'), 'latin1')
  }
  return hash.digest('hex')
}
