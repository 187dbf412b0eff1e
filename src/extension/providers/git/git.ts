import { realpath } from 'node:fs/promises'
import { resolve } from 'node:path'
import { openAccess } from '../../access/access.js'
import type { EntryOf } from '../../config.js'
import { missingButAllowed, type Origin, outcomes, type Place, type Work } from '../../origin.js'
import type { RecheckRequest } from '../../provider.js'
import type { Reading } from '../../reader.js'
import { pacedReadingOf } from '../../reading/content.js'
import { Turns } from '../../reading/pool.js'
import { mediaTypeOf } from '../files/read-file.js'
import { CatFile, noRepository } from './cat-file.js'
import { Snapshot } from './snapshot.js'

const REQUESTS_AT_ONCE = 8

export function openGit(entry: EntryOf<'git'>, place: Place): Origin {
  const repo = resolve(place.baseDir, entry.repo)
  const rightsOf = openAccess(entry.access, place)
  const turns = new Turns(REQUESTS_AT_ONCE)

  /** Two processes serve the whole batch. One tells sizes, so that a file past the limit is never unpacked. */
  async function recheck({ actor, sources }: RecheckRequest, work: Work): Promise<Reading[]> {
    const mayRead = await rightsOf(actor, work.signal)
    const realRepo = await realpath(repo).catch(() => Promise.reject(noRepository(repo)))
    const sizes = new CatFile(realRepo, '--batch-check', work.signal)
    const objects = new CatFile(realRepo, '--batch', work.signal)
    const snapshot = new Snapshot(objects, entry.ref, work)

    async function read(id: string, content: boolean): Promise<Reading> {
      const oid = (await mayRead(id)) ? await snapshot.blobAt(id) : outcomes.forbidden
      if (typeof oid !== 'string') return oid === outcomes.missing ? missingButAllowed : oid
      if (!content) return outcomes.ok
      const blob = await sizes.find(oid)
      if (!blob) return outcomes.unavailable
      const refusal = work.admit(blob.size)
      if (refusal) return refusal
      await work.hold(blob.size)
      if (!(await objects.find(oid))) return outcomes.unavailable
      return pacedReadingOf(await objects.content(blob), { revision: oid, mediaType: mediaTypeOf(id) }, work)
    }

    try {
      await snapshot.root()
      const readings: Reading[] = []
      for (const { id, content } of sources) readings.push(await read(id, content))
      return readings
    } finally {
      sizes.close()
      objects.close()
    }
  }

  return { recheck: (request, work) => turns.run(work.signal, () => recheck(request, work)) }
}
