import { isUtf8 } from 'node:buffer'
import { sha256 } from '../../../protocol/digest.js'
import type { Range } from '../../../protocol/types.js'
import { yieldIfDue } from '../../../runtime/yield.js'
import { ProviderError } from '../../driver.js'
import { passagesOf } from './passages.js'
import { fold } from './terms.js'

export const MAX_FILE_BYTES = 4 * 1024 * 1024
const MAX_INDEXED_BYTES = 64 * 1024 * 1024

interface Passage {
  id: string
  range: Range
  sourceHash: string
  /** The first passage of a file also holds the words of its path. */
  folded: string
}

/** The passages of a folder's text files, ready to be ranked. */
export class SearchIndex {
  readonly #files = new Map<string, { stamp: string; size: number; passages: Passage[] }>()
  #indexedBytes = 0

  isCurrent(id: string, stamp: string): boolean {
    return this.#files.get(id)?.stamp === stamp
  }

  /** Without `bytes` the file could not be read, and is tried again by the next search. */
  async put(id: string, stamp: string, bytes: Buffer | undefined): Promise<void> {
    this.remove(id)
    if (!bytes) return
    const text = isUtf8(bytes) && !bytes.includes(0) ? bytes : Buffer.alloc(0)
    if (this.#indexedBytes + text.length > MAX_INDEXED_BYTES)
      throw new ProviderError('limit_exceeded', "The provider's text is over the limit of 64 MiB for search.")
    const passages: Passage[] = []
    const sourceHash = sha256(text)
    for (const range of passagesOf(text)) {
      const words = text.toString('utf8', range.start, range.end)
      passages.push({ id, range, sourceHash, folded: fold(range.start ? words : `${id} ${words}`) })
      await yieldIfDue()
    }
    // Another version may have been put meanwhile.
    this.remove(id)
    this.#files.set(id, { stamp, size: text.length, passages })
    this.#indexedBytes += text.length
  }

  remove(id: string): void {
    this.#indexedBytes -= this.#files.get(id)?.size ?? 0
    this.#files.delete(id)
  }

  keepOnly(ids: Set<string>): void {
    for (const id of this.#files.keys()) if (!ids.has(id)) this.remove(id)
  }

  passagesIn(ids: string[]): Passage[] {
    return ids.flatMap((id) => this.#files.get(id)?.passages ?? [])
  }
}
