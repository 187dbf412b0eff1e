// How a step tells the gateway of its own edits.
import { ignore, isDenied } from './errors.js'
import { hashContent } from './hash.js'
import type { Lineage } from './lineage.js'
import { parts, sourceKey, sourceOf } from './routes.js'
import { shared } from './shared-state.js'
import type { Source, Step, Use } from './types.js'

const MAX_REPEATS = 1

/** The mutations under way in this process, each with its step. Their links come only when they end. */
const openMutations = () => shared('open-mutations', () => new Map<Promise<unknown>, Lineage>())

async function mutationsEnded(uses: readonly Use[]): Promise<void> {
  const ids = new Set(uses.map((use) => ('step' in use ? use.step : use.stepId)))
  const theirs = [...openMutations()].filter(([, lineage]) => lineage.family().some(({ step }) => ids.has(step)))
  await Promise.allSettled(theirs.map(([work]) => work))
}

const mayBeOwnEdit = (error: unknown) =>
  isDenied(error) && error.decision.reasons.every(({ code }) => code === 'source_changed' || code === 'source_missing')

/**
 * An own edit counts only for a gate that covers its step. So where `gate` is denied for a change, it is asked again with
 * the `siblings`: the steps beside it, such as the other tool calls of one answer.
 */
export async function withSiblings<T>(
  siblings: () => Promise<readonly Use[]> | readonly Use[],
  gate: (siblings: readonly Use[]) => Promise<T>,
): Promise<T> {
  let listed: readonly Use[] = []
  for (let repeats = 0; ; ) {
    try {
      return await gate(listed)
    } catch (error) {
      if (!mayBeOwnEdit(error)) throw error
      const more = await siblings()
      // A sibling that was listed may have been in a mutation meanwhile.
      if (more.length === 0 || (more.length <= listed.length && repeats++ >= MAX_REPEATS)) throw error
      await mutationsEnded(more)
      listed = more
    }
  }
}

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

  async function perform<T>(work: () => T, mutations: string[]): Promise<Awaited<T>> {
    try {
      return await work()
    } finally {
      // The work has had its effect, so an error here would make an engine repeat it. Without links, the next gate denies.
      await end(mutations).catch(ignore)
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
      const working = perform(work, mutations)
      openMutations().set(working, lineage)
      return await working.finally(() => openMutations().delete(working))
    },
  }
}
