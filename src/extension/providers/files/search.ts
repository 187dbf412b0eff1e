import { closeSync, fstatSync, lstatSync, openSync, readdirSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { limits } from '../../../protocol/limits.js'
import { Semaphore } from '../../../runtime/semaphore.js'
import { yieldIfDue } from '../../../runtime/yield.js'
import { type MayRead, openAccess } from '../../access/access.js'
import type { EntryOf } from '../../config.js'
import { type Place, type ProviderDriver, ProviderError } from '../../driver.js'
import { hasRendition } from '../../renditions/config.js'
import { Folder, isSkipped, OPEN_FLAGS } from './folder.js'
import { rank } from './ranking.js'
import { RenderedFiles } from './rendered-files.js'
import { MAX_FILE_BYTES, SearchIndex } from './search-index.js'

const MAX_NAMES = 100_000
const SPARE_RESULTS = 200
/** Two writes within one tick of the file system's clock leave the same times. */
const CLOCK_TICK_MS = 50

function orNothing<Result>(call: () => Result): Result | undefined {
  try {
    return call()
  } catch {
    // It is gone or closed to the gateway, so it could not be read either.
    return undefined
  }
}

/** Every regular file that is not hidden, without following links. */
async function listFiles(root: string, signal: AbortSignal): Promise<Set<string>> {
  const files = new Set<string>()
  const folders = ['']
  for (const folder of folders) {
    for (const entry of orNothing(() => readdirSync(join(root, folder), { withFileTypes: true })) ?? []) {
      const id = folder + entry.name
      if (isSkipped(entry.name)) continue
      if (entry.isDirectory()) folders.push(`${id}/`)
      else if (entry.isFile() && Buffer.byteLength(id) <= limits.maxTextBytes) files.add(id)
    }
    if (files.size + folders.length > MAX_NAMES)
      throw new ProviderError('limit_exceeded', "The provider's root is over the limit of 100,000 names for search.")
    await yieldIfDue()
    signal.throwIfAborted()
  }
  return files
}

/** Synchronous, because waiting for a thread at each call takes longer than the calls do. */
function readSmallFile(path: string, maxBytes: number): Buffer | undefined {
  const file = openSync(path, OPEN_FLAGS)
  try {
    const stats = fstatSync(file)
    return stats.isFile() && stats.size <= maxBytes ? readFileSync(file) : undefined
  } finally {
    closeSync(file)
  }
}

/** Runs in a child process. The index is only a hint: the gateway reads what it names through `recheck`. */
export function openSearch(entry: EntryOf<'files'>, place: Place): Pick<ProviderDriver, 'resolve' | 'close'> {
  const root = resolve(place.baseDir, entry.root)
  const { access } = entry
  const rightsOf = openAccess(typeof access === 'string' ? access : undefined, place)
  // Any other policy sees only the results, and drops those that the actor may not read.
  const spare = typeof access === 'object' ? SPARE_RESULTS : 0
  const index = new SearchIndex()
  const rendered = hasRendition(entry) ? new RenderedFiles(entry, index) : undefined
  const slots = new Semaphore(1)

  /**
   * Returns the files that the actor may read. What was indexed before an abort stays, so that a large folder is
   * finished by the searches that follow.
   */
  async function refresh(folder: Folder, mayRead: MayRead, signal: AbortSignal): Promise<string[]> {
    const files = await listFiles(folder.root, signal)
    index.keepOnly(files)
    const readable: string[] = []
    for (const id of files) {
      await yieldIfDue()
      signal.throwIfAborted()
      if (!(await mayRead(id))) continue
      readable.push(id)
      const stats = orNothing(() => lstatSync(join(folder.root, id)))
      const stamp = `${stats?.ino} ${stats?.size} ${stats?.mtimeMs} ${stats?.ctimeMs}`
      if (index.isCurrent(id, stamp)) continue
      const isSettled = Math.abs(Date.now() - (stats?.ctimeMs ?? 0)) > CLOCK_TICK_MS
      const read = (maxBytes: number) => orNothing(() => readSmallFile(join(folder.root, id), maxBytes))
      if (rendered) rendered.add(id, stamp, isSettled, read)
      else await index.put(id, isSettled ? stamp : '', read(MAX_FILE_BYTES))
    }
    await rendered?.waitFor(readable, signal)
    return readable
  }

  return {
    resolve: ({ actor, goal, limit }, { signal }) =>
      slots.run(signal, async () => {
        const [folder, mayRead] = await Promise.all([Folder.at(root), rightsOf(actor, signal)])
        const readable = await refresh(folder, mayRead, signal)
        const ranked = await rank(index.passagesIn(readable), goal, signal)
        return {
          candidates: ranked.slice(0, limit + spare).map(({ id, range, sourceHash }) => ({ id, range, sourceHash })),
        }
      }),
    close: async () => rendered?.close(),
  }
}
