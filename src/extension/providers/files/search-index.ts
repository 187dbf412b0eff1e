import { isUtf8 } from 'node:buffer'
import MiniSearch from 'minisearch'
import { sha256 } from '../../../protocol/digest.js'
import type { Range } from '../../../protocol/shapes.js'
import { Fault } from '../../origin.js'
import type { ResolveReply } from '../../provider.js'
import { pace } from '../../reading/content.js'
import type { MayRead } from '../access.js'
import { passagesOf } from './passages.js'
import { termsOf } from './terms.js'

const MAX_INDEXED_BYTES = 64 * 1024 * 1024
const MAX_GOAL_LENGTH = 8192
const MAX_QUERY_TERMS = 128
/** Indexing a byte takes about this many times as long as hashing it. */
const INDEXING_COST = 32

interface Passage {
  id: string
  range: Range
  sourceHash: string
}

/** The passages of a folder's text files. It keeps their terms, never their text. */
export class SearchIndex {
  readonly #files = new Map<string, { stamp: string; size: number; keys: number[] }>()
  readonly #passages = new Map<number, Passage>()
  readonly #terms = new MiniSearch<{ id: number; text: string; path: string }>({
    fields: ['text', 'path'],
    tokenize: (text) => termsOf(text, 'index'),
    processTerm: (term) => term,
  })
  #lastKey = 0
  #indexedBytes = 0

  isCurrent(id: string, stamp: string): boolean {
    return this.#files.get(id)?.stamp === stamp
  }

  async put(id: string, stamp: string, bytes: Buffer): Promise<void> {
    this.remove(id)
    const text = isUtf8(bytes) && !bytes.includes(0) ? bytes : Buffer.alloc(0)
    if (this.#indexedBytes + text.length > MAX_INDEXED_BYTES)
      throw new Fault('limit_exceeded', "The provider's text is over the limit of 64 MiB for search.")
    const keys: number[] = []
    const sourceHash = sha256(text)
    this.#files.set(id, { stamp, size: text.length, keys })
    this.#indexedBytes += text.length
    for (const range of passagesOf(text)) {
      const key = ++this.#lastKey
      keys.push(key)
      this.#passages.set(key, { id, range, sourceHash })
      this.#terms.add({ id: key, text: text.toString('utf8', range.start, range.end), path: range.start ? '' : id })
      await pace((range.end - range.start) * INDEXING_COST)
    }
  }

  remove(id: string): void {
    const { keys = [], size = 0 } = this.#files.get(id) ?? {}
    this.#terms.discardAll(keys)
    for (const key of keys) this.#passages.delete(key)
    this.#indexedBytes -= size
    this.#files.delete(id)
  }

  keepOnly(ids: Set<string>): void {
    for (const id of this.#files.keys()) if (!ids.has(id)) this.remove(id)
  }

  search(goal: string, limit: number, mayRead: MayRead): ResolveReply['candidates'] {
    const terms = [...new Set(termsOf(goal.slice(0, MAX_GOAL_LENGTH), 'query'))].slice(0, MAX_QUERY_TERMS)
    // A prefix and a near miss stand in for stemming, which would need to know the language.
    const ranked = this.#terms.search(goal, {
      tokenize: () => terms,
      prefix: (term) => term.length >= 4,
      fuzzy: (term) => term.length >= 6 && !/\d/.test(term) && 1,
    })
    const candidates: Passage[] = []
    for (const { id: key } of ranked) {
      const passage = this.#passages.get(key)
      if (passage && mayRead(passage.id) && candidates.push(passage) === limit) break
    }
    return candidates
  }
}
