// How a step tells the gateway of its own edits.
import { ignore } from './errors.js'
import { hashContent } from './hash.js'
import type { Lineage } from './lineage.js'
import { parts, sourceKey, sourceOf } from './routes.js'
import type { Source, Step } from './types.js'

function mutationsOf(sources: readonly Source[] | { provider: string }) {
  if (Array.isArray(sources)) return parts(sources.map(sourceOf)).map((part) => ({ sources: part }))
  // One source by itself would be taken for its whole provider.
  if (sources && 'provider' in sources && !('id' in sources)) return [{ provider: sources.provider }]
  throw new TypeError('`sources` must be a list of sources, or { provider }.')
}

export function editsOf(lineage: Lineage): Pick<Step, 'write' | 'mutate'> {
  const { routes, signal, step } = lineage

  /** After the edit, the versions that were seen could no longer be recorded. */
  async function recordWhatWasSeen() {
    for (const member of lineage.family()) await member.recordCandidates(signal)
  }

  async function end(mutations: string[]) {
    for (const id of mutations) {
      const { changed, deleted } = await routes.endMutation(id)
      const gone = new Set(deleted.map(sourceKey))
      for (const source of changed) lineage.noteEdit(source, gone.has(sourceKey(source)))
    }
  }

  return {
    async write(source, content, save) {
      if (content !== null && typeof content !== 'string' && !ArrayBuffer.isView(content)) {
        throw new TypeError('`content` must be the text or bytes that will be written, or null for a deletion.')
      }
      const sourceHash = content === null ? null : hashContent(content)
      await recordWhatWasSeen()
      await routes.announce(step, source, sourceHash, signal)
      lineage.noteEdit(source, content === null)
      await save?.()
    },

    async mutate<T>(sources: readonly Source[] | { provider: string }, work: () => T): Promise<Awaited<T>> {
      const requests = mutationsOf(sources)
      if (typeof work !== 'function') throw new TypeError('Call it as step.mutate(sources, work).')
      await recordWhatWasSeen()
      await lineage.addWhatIsInSight()
      const mutations: string[] = []
      for (const request of requests) mutations.push(await routes.startMutation(step, request, signal))
      try {
        return await work()
      } finally {
        // The work has had its effect, so an error here would make an engine repeat it. Without links, the next gate denies.
        await end(mutations).catch(ignore)
      }
    },
  }
}
