import { once } from 'node:events'
import { constants } from 'node:fs'
import { open } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'
import { ProviderError, unavailable } from '../driver.js'
import { type Lists, type Parsed, parseAccess } from './parse.js'

const MAX_FILE_BYTES = 64 * 1024 * 1024
/** Up to this size, parsing takes less time than starting a thread. */
const MAX_INLINE_BYTES = 16 * 1024
const MAX_HEAP_MIB = 2048
// Without O_NONBLOCK, opening a FIFO would hold one of Node's few threads until somebody writes to it.
const OPEN_FLAGS = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY

async function readRegularFile(path: string): Promise<Buffer> {
  const file = await open(path, OPEN_FLAGS)
  try {
    const stats = await file.stat()
    if (!stats.isFile())
      throw unavailable("The provider's access file is not a regular file.", `Replace ${path} with a regular file.`)
    if (stats.size > MAX_FILE_BYTES)
      throw unavailable("The provider's access file is over the limit of 64 MiB.", `Shorten ${path} with aliases.`)
    return await file.readFile()
  } finally {
    await file.close()
  }
}

async function parse(bytes: Buffer): Promise<Parsed> {
  // Merge keys (<<) can make a small file slow to parse.
  if (bytes.length <= MAX_INLINE_BYTES && !bytes.includes('<')) return parseAccess(bytes)
  const thread = new Worker(createRequire(import.meta.url).resolve('#built/extension/access/parse-thread.js'), {
    workerData: bytes,
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MIB },
  })
  const [parsed] = await once(thread, 'message')
  return parsed
}

/** Reads the file for every request. Only the parsing of bytes that have not changed is saved. */
export class AccessFile {
  #last: { bytes: Buffer; parsed: Parsed } | undefined
  #running: Promise<unknown> = Promise.resolve()
  #next: Promise<Lists> | undefined

  constructor(private readonly path: string) {}

  /** Callers share a read only if it has not begun, so none gets rights from before its call. */
  read(): Promise<Lists> {
    if (!this.#next) {
      this.#next = this.#running.then(() => {
        this.#next = undefined
        return this.#load()
      })
      this.#running = this.#next.catch(() => {})
    }
    return this.#next
  }

  async #load(): Promise<Lists> {
    const { path } = this
    const bytes = await readRegularFile(path).catch((error) => {
      if (error instanceof ProviderError) throw error
      throw unavailable("The provider's access file can't be read.", `Create ${path}, or correct the key "access".`)
    })
    if (!this.#last?.bytes.equals(bytes)) this.#last = { bytes, parsed: await parse(bytes) }
    const { parsed } = this.#last
    if ('globsOf' in parsed) return parsed
    const where = parsed.position ? `${path}:${parsed.position.line}:${parsed.position.column}` : path
    throw unavailable("The provider's access file is not valid.", `${where} ${parsed.mistake}.`)
  }
}
