import { createHash } from 'node:crypto'
import { pace } from '../../reading/content.js'
import type { Attributes } from './attributes.js'

const PIECE_BYTES = 64 * 1024
/** Converting a byte takes about this many times as long as hashing it. */
const CONVERTING_COST = 8

export const mayHaveHadCrlf = (bytes: Buffer): boolean => bytes.includes('\n') && !bytes.includes('\r\n')

/** Whether `git add` turns CRLF into LF in a file that ends up as `bytes`. See gitattributes(5). */
export function convertsCrlf({ text, crlf, eol }: Attributes, autocrlf: boolean, bytes: Buffer): boolean {
  const mode = text ?? crlf ?? (eol === 'lf' || eol === 'crlf' ? 'set' : autocrlf ? 'auto' : 'unset')
  return mode === 'auto' ? !bytes.includes(0) && !bytes.includes('\r') : mode === 'set' || mode === 'input'
}

export async function hashWithCrlf(bytes: Buffer, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256')
  for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
    const piece = bytes.toString('latin1', start, start + PIECE_BYTES)
    await pace(piece.length * CONVERTING_COST)
    signal.throwIfAborted()
    hash.update(piece.replaceAll('\n', '\r\n'), 'latin1')
  }
  return hash.digest('hex')
}
