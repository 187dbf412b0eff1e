import { resolve } from 'node:path'
import { Semaphore } from '../../../runtime/semaphore.js'
import { isPlainPath } from '../../access/paths.js'
import type { EntryOf } from '../../config.js'
import { type DriverContext, type Outcome, outcomes, type Place, type ProviderDriver } from '../../driver.js'
import type { RecheckRequest } from '../../provider.js'
import { Batch } from './batch.js'
import { Repository } from './repository.js'
import { warningsOf } from './warnings.js'

const REQUESTS_AT_ONCE = 8

export function openGit(entry: EntryOf<'git'>, place: Place): ProviderDriver {
  const repo = resolve(place.baseDir, entry.repo)
  const slots = new Semaphore(REQUESTS_AT_ONCE)

  async function recheck({ sources }: RecheckRequest, context: DriverContext): Promise<Outcome[]> {
    const readings = await Repository.using(repo, context.signal, async (repository) => {
      const batch = new Batch(repository, await repository.tipsOf(entry.ref), entry.writable === true, context)
      for (const { id, content } of sources) if (isPlainPath(id)) await batch.add(id, content)
      return batch.finish()
    })
    return sources.map(({ id }) => readings.get(id) ?? outcomes.forbidden)
  }

  return {
    recheck: (request, context) => slots.run(context.signal, () => recheck(request, context)),
    isCanonical: isPlainPath,
    takesEmptyBatch: true,
    warnings: (signal) => Repository.using(repo, signal, (repository) => warningsOf(repository, entry)),
  }
}
