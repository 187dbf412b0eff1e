import { createHash } from 'node:crypto'
import { limits } from '../../protocol/limits.js'
import type { Outcome } from '../driver.js'
import { type Described, digestSource, digestsOf, needsWholeSource } from './digest.js'
import type { DriverContext } from './session.js'

/** Takes in one source of unknown size, piece by piece. It keeps the pieces only if the whole source is needed. */
export class Collector {
  size = 0
  readonly #hash = createHash('sha256')
  #buffer = Buffer.alloc(0)
  #keptBytes = 0

  constructor(
    private readonly context: DriverContext,
    private readonly keepsBytes = needsWholeSource(context),
  ) {}

  get isTooLarge(): boolean {
    return this.size > limits.maxSourceBytes
  }

  get bytes(): Buffer {
    return this.#buffer.subarray(0, this.#keptBytes)
  }

  /** Past a source's limit it only counts. */
  async add(piece: Buffer): Promise<void> {
    this.size += piece.length
    if (this.isTooLarge) return this.discard()
    if (!this.keepsBytes) return void this.#hash.update(piece)
    await this.context.hold(piece.length)
    if (this.size > this.#buffer.length) {
      // Memory that is never written to costs nothing, so growing fast saves copies.
      const larger = Buffer.allocUnsafe(Math.min(this.size + 7 * this.#keptBytes, limits.maxSourceBytes))
      this.bytes.copy(larger)
      this.#buffer = larger
    }
    this.#keptBytes += piece.copy(this.#buffer, this.#keptBytes)
  }

  discard(): void {
    this.context.free(this.#keptBytes)
    this.#buffer = Buffer.alloc(0)
    this.#keptBytes = 0
  }

  async digest(described: Described): Promise<Outcome> {
    const refusal = this.context.admit(this.size)
    if (refusal) this.discard()
    else if (this.keepsBytes) return digestSource(this.bytes, described, this.context)
    return refusal ?? { ok: true, digests: digestsOf(this.#hash.digest('hex'), described), size: this.size }
  }
}
