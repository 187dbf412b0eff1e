// Rows to the binary format of COPY, which needs no escapes and is the cheapest for Postgres to take in.
import { isUtf8 } from 'node:buffer'
import { NULL_END, type RowBatch } from '../rows.js'
import type { Column } from '../source/schema.js'

export const COPY_HEADER = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1')
export const COPY_TRAILER = Buffer.from([0xff, 0xff])

const ROW_HEADER_BYTES = 2
const LENGTH_BYTES = 4
const INTEGER_BYTES = 8
/** With more digits a number may be rounded. */
const MAX_EXACT_DIGITS = 15
const HIGH_BITS = 0x80808080 | 0
const [ZERO, MINUS] = [0x30, 0x2d]

/** False if it is no integer: then it is the rest of a text that held a closing byte. */
function writeInteger(view: DataView, at: number, bytes: Buffer, start: number, end: number): boolean {
  if (end - start > MAX_EXACT_DIGITS || bytes[start] === MINUS) {
    const digits = bytes.toString('latin1', start, end)
    if (!/^-?\d+$/.test(digits)) return false
    view.setBigInt64(at, BigInt(digits))
    return true
  }
  let value = 0
  for (let index = start; index < end; index++) value = value * 10 + (bytes[index] as number) - ZERO
  view.setUint32(at, value / 2 ** 32)
  view.setUint32(at + 4, value >>> 0)
  return true
}

/** Undefined if a value holds a NUL or is not UTF-8. */
export function encodeBatch({ bytes, rows }: RowBatch, columns: Column[]): Buffer | undefined {
  if (bytes.includes(0)) return undefined
  const isInteger = columns.map(({ type }) => type === 'integer')
  const out = Buffer.allocUnsafe(
    bytes.length + rows * (ROW_HEADER_BYTES + columns.length * (LENGTH_BYTES + INTEGER_BYTES)),
  )
  const view = new DataView(out.buffer, out.byteOffset, out.length)
  const input = new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
  const lastWordAt = bytes.length - 4
  let from = 0
  let to = 0
  for (let row = 0; row < rows; row++) {
    view.setInt16(to, columns.length)
    to += ROW_HEADER_BYTES
    for (let column = 0; column < isInteger.length; column++) {
      const start = from
      const lengthAt = to
      to += LENGTH_BYTES
      // Nearly all is ASCII, which can go four bytes at a time.
      for (; from <= lastWordAt; from += 4, to += 4) {
        const word = input.getInt32(from, true)
        if (word & HIGH_BITS) break
        view.setInt32(to, word, true)
      }
      let seenBits = 0
      let byte = bytes[from++] as number
      for (; byte < NULL_END; byte = bytes[from++] as number) {
        out[to++] = byte
        seenBits |= byte
      }
      if (seenBits > 0x7f && !isUtf8(bytes.subarray(start, from - 1))) return undefined
      if (isInteger[column] && byte !== NULL_END) {
        if (!writeInteger(view, lengthAt + LENGTH_BYTES, bytes, start, from - 1)) return undefined
        to = lengthAt + LENGTH_BYTES + INTEGER_BYTES
      }
      view.setInt32(lengthAt, byte === NULL_END ? -1 : to - lengthAt - LENGTH_BYTES)
    }
  }
  // Bytes are left over if a value held a closing byte.
  return from === bytes.length ? out.subarray(0, to) : undefined
}
