// The form in which rows are hashed on both sides: each value as text, closed by a byte that UTF-8 never holds.
import { createHash } from 'node:crypto'

export const VALUE_END = 0xff
/** Stands for a null, and closes it. */
export const NULL_END = 0xfe

/** Whole rows. `bytes` is valid until the next batch is asked for. */
export interface Batch {
  bytes: Buffer
  rows: number
}

export interface TableSummary {
  rows: number
  sha256: string
}

export class Summariser {
  readonly #hash = createHash('sha256')
  #rows = 0

  add({ bytes, rows }: Batch): void {
    this.#hash.update(bytes)
    this.#rows += rows
  }

  finish(): TableSummary {
    return { rows: this.#rows, sha256: this.#hash.digest('hex') }
  }
}

export const isSame = (a: TableSummary, b: TableSummary): boolean => a.rows === b.rows && a.sha256 === b.sha256
