import { isUtf8 } from 'node:buffer'
import { yieldIfDue } from '../../runtime/yield.js'
import type { RenditionSettings } from './config.js'
import { formatOf } from './formats.js'
import { selectJson } from './json.js'
import { SharedPool } from './pool/shared.js'
import { attempt, type Rendered, type Task } from './task.js'

/** Selecting from this much JSON takes a few milliseconds at worst. */
const INLINE_JSON_BYTES = 32 * 1024

// Apart, so that no JSON source waits for a document or pushes one out of the cache.
const documents = new SharedPool()
const json = new SharedPool()

interface Source {
  bytes: Buffer
  hash: string
  contentType?: string | undefined
  /** The provider sent text, so the bytes are UTF-8 whatever they declare. */
  isText?: boolean | undefined
}

/** One provider's `extract`, `pick` or `omit`. */
export class Rendition {
  readonly #pool: ReturnType<SharedPool['join']>

  constructor(private readonly settings: RenditionSettings) {
    this.#pool = (settings.extract ? documents : json).join()
  }

  /** Never rejects. */
  async of({ bytes, hash, contentType = '', isText = false }: Source): Promise<Rendered> {
    await yieldIfDue()
    const { extract, pick, omit = [] } = this.settings
    const format = formatOf(bytes, contentType, isText)
    if (extract) {
      if ('ok' in format) return format
      return format.kind === 'utf8' ? { ok: true, bytes, hash } : this.#pool.render(bytes, hash, format)
    }
    const encoding = 'encoding' in format && !isUtf8(bytes) ? format.encoding : 'utf-8'
    const task: Task = { kind: 'json', encoding, keeps: pick !== undefined, pointers: pick ?? omit }
    if (bytes.length > INLINE_JSON_BYTES) return this.#pool.render(bytes, hash, task)
    return attempt(task, () => selectJson(bytes, task))
  }

  close(): void {
    this.#pool.leave()
  }
}
