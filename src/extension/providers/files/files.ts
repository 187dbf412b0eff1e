import { resolve } from 'node:path'
import { mapBounded } from '../../../runtime/semaphore.js'
import { isPlainPath } from '../../access/paths.js'
import type { EntryOf } from '../../config.js'
import { missingButAllowed, outcomes, type Place, type ProviderDriver, unavailable } from '../../driver.js'
import { isolate } from '../../isolation/isolate.js'
import { Folder } from './folder.js'
import { readSource } from './read-file.js'
import { warningsOf } from './warnings.js'

const FILES_AT_ONCE = 8

export function openFiles(entry: EntryOf<'files'>, place: Place): ProviderDriver {
  const root = resolve(place.baseDir, entry.root)
  const search = isolate({ kind: 'search', entry, place })
  return {
    async recheck({ sources }, context) {
      const folder = await Folder.at(root)
      const readings = await mapBounded(sources, { width: FILES_AT_ONCE, signal: context.signal }, async (source) =>
        isPlainPath(source.id) ? readSource(folder, source.id, source.content, context) : outcomes.forbidden,
      )
      // A root that went away meanwhile is an outage, not the deletion of every file.
      if (
        readings.some((reading) => !reading.ok && reading.code === 'source_missing') &&
        (await Folder.at(root)).root !== folder.root
      )
        throw unavailable("The provider's root moved while it was read.")
      return readings.map((reading) => (reading === outcomes.missing ? missingButAllowed : reading))
    },
    isCanonical: isPlainPath,
    takesEmptyBatch: true,
    resolve: search.resolve,
    warnings: (signal) => warningsOf(root, signal),
    close: search.close,
  }
}
