import { setTimeout as sleep } from 'node:timers/promises'
import pLimit from 'p-limit'
import { sha256 } from '../../../protocol/digest.js'
import { limits } from '../../../protocol/limits.js'
import { isRetryable } from '../../../protocol/reasons.js'
import { untilAborted } from '../../../runtime/deadline.js'
import { ProviderError } from '../../driver.js'
import type { RenditionSettings } from '../../renditions/config.js'
import { Rendition } from '../../renditions/rendition.js'
import { mediaTypeOf } from './read-file.js'
import { MAX_FILE_BYTES, type SearchIndex } from './search-index.js'

const FILES_AT_ONCE = 2
/** Searches go on without a file whose extraction takes longer, and find it once that has ended. */
const MAX_WAIT_MS = 10_000

type Read = (maxBytes: number) => Buffer | undefined

interface Job {
  stamp: string
  waited: Promise<void>
}

/** Indexes the renditions of files. It goes on after a search has given up, so that the retry finds it done. */
export class RenderedFiles {
  readonly #rendition: Rendition
  readonly #limit = pLimit(FILES_AT_ONCE)
  readonly #pending = new Map<string, Job>()

  constructor(
    settings: RenditionSettings,
    private readonly index: SearchIndex,
  ) {
    this.#rendition = new Rendition(settings)
  }

  add(id: string, stamp: string, isSettled: boolean, read: Read): void {
    if (this.#pending.get(id)?.stamp === stamp) return
    this.index.remove(id)
    const isLatest = () => this.#pending.get(id) === job
    const put = async () => {
      try {
        const text = await this.#textOf(id, read)
        if (isLatest()) await this.index.put(id, isSettled ? stamp : '', text)
        if (isLatest()) this.#pending.delete(id)
      } catch (error) {
        // The job stays for this search to hear of, and the next one replaces it.
        job.stamp = ''
        throw error
      }
    }
    const waited = this.#limit(() => Promise.race([put(), sleep(MAX_WAIT_MS, undefined, { ref: false })]))
    waited.catch(() => {})
    const job: Job = { stamp, waited }
    this.#pending.set(id, job)
  }

  async waitFor(ids: string[], signal: AbortSignal): Promise<void> {
    await untilAborted(Promise.all(ids.map((id) => this.#pending.get(id)?.waited)), signal)
  }

  close(): void {
    this.#limit.clearQueue()
    this.#rendition.close()
  }

  /** Empty for a file that has no text to search. */
  async #textOf(id: string, read: Read): Promise<Buffer | undefined> {
    const bytes = read(limits.maxSourceBytes)
    if (!bytes) return undefined
    const text = await this.#rendition.of({ bytes, hash: sha256(bytes), contentType: mediaTypeOf(id) })
    if (!text.ok && isRetryable(text)) throw new ProviderError(text.code, text.detail)
    return text.ok && text.bytes.length <= MAX_FILE_BYTES ? text.bytes : Buffer.alloc(0)
  }
}
