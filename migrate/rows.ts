// The form in which rows are compared on both sides: each value as text, closed by a byte that UTF-8 never holds.
import { type CipherGCM, createCipheriv, randomBytes } from 'node:crypto'

export const VALUE_END = 0xff
/** Stands for a null, and closes it. */
export const NULL_END = 0xfe

/** Whole rows. `bytes` is valid until the next batch is asked for. */
export interface RowBatch {
  bytes: Buffer
  rows: number
}

export interface TableSummary {
  rows: number
  checksum: string
  /** Only summaries under the same key can be compared. */
  key: string
}

export const newChecksumKey = (): string => randomBytes(32).toString('hex')

/**
 * GMAC, which is many times quicker than SHA-256. Under a random key, two different tables of up to a terabyte have
 * the same checksum with a chance below 2^-90, whatever they hold.
 */
export class Summariser {
  readonly #mac: CipherGCM
  #rows = 0

  constructor(readonly key: string) {
    this.#mac = createCipheriv('aes-256-gcm', Buffer.from(key, 'hex'), Buffer.alloc(12))
  }

  add({ bytes, rows }: RowBatch): void {
    this.#mac.setAAD(bytes)
    this.#rows += rows
  }

  finish(): TableSummary {
    this.#mac.final()
    return { rows: this.#rows, checksum: this.#mac.getAuthTag().toString('hex'), key: this.key }
  }
}

export const isSame = (a: TableSummary, b: TableSummary): boolean => a.rows === b.rows && a.checksum === b.checksum
