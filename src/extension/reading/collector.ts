import { limits } from '../../protocol/limits.js'
import { sourceTooLarge, type Work } from '../origin.js'
import type { Reading } from '../reader.js'
import { type Described, dispose, pacedReadingOf } from './content.js'

const FIRST_BLOCK_BYTES = 4 * 1024
const LARGEST_BLOCK_BYTES = 1024 * 1024

/** Gathers one source of unknown size. Past a source's limit it keeps nothing, and only counts. */
export class Collector {
  size = 0
  #heldBytes = 0
  readonly #blocks: Buffer[] = []
  #block = Buffer.alloc(0)
  #usedBytes = 0

  constructor(private readonly work: Work) {}

  get isTooLarge(): boolean {
    return this.size > limits.maxSourceBytes
  }

  /** Copies the piece: it may be a few bytes of a large buffer, or one of millions. */
  async add(piece: Buffer): Promise<void> {
    this.size += piece.length
    if (this.isTooLarge) return this.discard()
    await this.work.hold(piece.length)
    this.#heldBytes += piece.length
    for (let copied = 0; copied < piece.length; ) {
      if (this.#usedBytes === this.#block.length) {
        this.#block = Buffer.allocUnsafe(Math.min(Math.max(this.size, FIRST_BLOCK_BYTES), LARGEST_BLOCK_BYTES))
        this.#blocks.push(this.#block)
        this.#usedBytes = 0
      }
      const count = piece.copy(this.#block, this.#usedBytes, copied)
      this.#usedBytes += count
      copied += count
    }
  }

  discard(): void {
    if (this.#heldBytes > 0) this.work.free(this.#heldBytes)
    this.#heldBytes = 0
    dispose(this.#blocks.splice(0))
  }

  bytes(): Buffer {
    const bytes = Buffer.concat(this.#blocks, this.size)
    dispose(this.#blocks.splice(0))
    return bytes
  }

  async reading(described: Described): Promise<Reading> {
    const refusal = this.isTooLarge ? sourceTooLarge : this.work.admit(this.size)
    if (!refusal) return pacedReadingOf(this.bytes(), described, this.work)
    this.discard()
    return refusal
  }
}
