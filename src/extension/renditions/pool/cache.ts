import type { Rendered } from '../task.js'

/** What an entry takes besides its text. */
const ENTRY_BYTES = 1024

const sizeOf = (rendered: Rendered): number => ENTRY_BYTES + (rendered.ok ? rendered.bytes.length : 0)

/** Keeps the renditions that were used last, up to a number of bytes. */
export class RenditionCache {
  readonly #entries = new Map<string, Rendered>()
  #bytes = 0

  constructor(private readonly maxBytes: number) {}

  get(key: string): Rendered | undefined {
    const rendered = this.#entries.get(key)
    if (rendered && this.#entries.delete(key)) this.#entries.set(key, rendered)
    return rendered
  }

  add(key: string, rendered: Rendered): void {
    // A copy, since the bytes of a message may be a small part of a large buffer.
    const own = rendered.ok ? { ...rendered, bytes: Buffer.from(new Uint8Array(rendered.bytes).buffer) } : rendered
    this.#entries.set(key, own)
    this.#bytes += sizeOf(rendered)
    for (const [oldest, entry] of this.#entries) {
      if (this.#bytes <= this.maxBytes) break
      this.#entries.delete(oldest)
      this.#bytes -= sizeOf(entry)
    }
  }
}
