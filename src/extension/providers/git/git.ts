import { resolve } from 'node:path'
import { openAccess } from '../../access/access.js'
import type { EntryOf } from '../../config.js'
import { type Origin, outcomes, type Place, type Work } from '../../origin.js'
import type { RecheckRequest } from '../../provider.js'
import type { Reading } from '../../reader.js'
import { Turns } from '../../reading/pool.js'
import { Batch } from './batch.js'
import { Repository } from './repository.js'
import { warningsOf } from './warnings.js'

const REQUESTS_AT_ONCE = 8

export function openGit(entry: EntryOf<'git'>, place: Place): Origin {
  const repo = resolve(place.baseDir, entry.repo)
  const rightsOf = openAccess(entry.access, place)
  const turns = new Turns(REQUESTS_AT_ONCE)

  async function recheck({ actor, sources }: RecheckRequest, work: Work): Promise<Reading[]> {
    const mayRead = await rightsOf(actor, work.signal)
    const readings = await Repository.using(repo, work.signal, async (repository) => {
      const batch = new Batch(repository, await repository.tipsOf(entry.ref), entry.writable === true, work)
      for (const { id, content } of sources) if (await mayRead(id)) await batch.add(id, content)
      return batch.finish()
    })
    return sources.map(({ id }) => readings.get(id) ?? outcomes.forbidden)
  }

  return {
    recheck: (request, work) => turns.run(work.signal, () => recheck(request, work)),
    warnings: (signal) => Repository.using(repo, signal, (repository) => warningsOf(repository, entry)),
  }
}
