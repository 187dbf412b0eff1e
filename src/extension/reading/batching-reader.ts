import { sha256 } from '../../protocol/digest.js'
import { yieldIfDue } from '../../runtime/yield.js'
import { closeOrigin, failure, gateTooLarge } from '../origin.js'
import type {
  Asker,
  Observation,
  Observations,
  Probe,
  Reading,
  Readings,
  SearchResult,
  SourceReader,
  Wanted,
} from '../reader.js'
import { ByteBudget } from './budget.js'
import { partOf } from './parts.js'
import { readSearchReply } from './search-reply.js'
import { late, type OpenProvider, type Traffic, Visit } from './visit.js'

const MAX_BATCHES_AT_ONCE = 64

const unknown = failure('provider_unknown', 'No provider of this name is configured for this project.')
const noSearch = failure('provider_unsupported', 'This provider has no search.')

interface Slot {
  index: number
  id: string
  content: boolean
}

export class BatchingReader implements SourceReader {
  readonly #traffic: Traffic

  constructor(
    private readonly providers: ReadonlyMap<string, OpenProvider>,
    onRequest: Traffic['onRequest'],
  ) {
    this.#traffic = { budget: new ByteBudget(), requests: 0, onRequest }
  }

  settings(project: string, name: string) {
    const entry = this.#find(project, name)?.entry
    return entry && { match: entry.match, writable: entry.writable }
  }

  async read(asker: Asker, wanted: Wanted[], signal: AbortSignal): Promise<Readings> {
    const readings = new Array<Reading>(wanted.length).fill(unknown)
    const slotsByProvider = new Map<OpenProvider, Slot[]>()
    for (const [index, { provider: name, id, content }] of wanted.entries()) {
      const provider = this.#find(asker.project, name)
      if (!provider) continue
      const slots = slotsByProvider.get(provider) ?? []
      slots.push({ index, id, content })
      slotsByProvider.set(provider, slots)
    }

    const visit = new Visit(this.#traffic, signal)
    const drain = async (provider: OpenProvider, slots: Slot[]) => {
      while (slots.length > 0) {
        const batch = slots.splice(0, provider.entry.batchSize)
        const outcome = visit.overLimit ? gateTooLarge : await recheck(visit, provider, asker, batch)
        for (const [at, { index }] of batch.entries())
          readings[index] = Array.isArray(outcome) ? (outcome[at] ?? late) : outcome
      }
    }
    const drains: Promise<void>[] = []
    for (const [provider, slots] of slotsByProvider)
      for (let lane = 0; lane < MAX_BATCHES_AT_ONCE && slots.length > 0; lane++) drains.push(drain(provider, slots))
    await Promise.all(drains)
    visit.finish()
    return { readings, overLimit: visit.overLimit, release: visit.release }
  }

  async observe(asker: Asker, probes: readonly Probe[], signal: AbortSignal): Promise<Observations> {
    const { readings, overLimit, release } = await this.read(asker, [...probes], signal)
    const observations: Observation[] = []
    for (const [index, reading] of readings.entries()) {
      if (!reading.ok || !reading.content) {
        observations.push(reading)
        continue
      }
      const { content } = reading
      const { sourceHash, writtenHash, revision, formerRevision } = content
      const partHashes: (string | undefined)[] = []
      const parts = probes[index]?.parts ?? []
      for (const range of parts) {
        await yieldIfDue()
        if (signal.aborted) break
        const part = partOf(content, range)
        partHashes.push(part && sha256(part))
      }
      const digests = { sourceHash, writtenHash, revision, formerRevision, partHashes }
      observations.push(partHashes.length < parts.length ? late : { ok: true, digests })
    }
    release()
    return { observations, overLimit }
  }

  async search(
    { project, actor, run }: Asker,
    { provider: name, goal, limit }: { provider: string; goal: string; limit: number },
    signal: AbortSignal,
  ): Promise<SearchResult> {
    const provider = this.#find(project, name)
    if (!provider) return unknown
    const { resolve } = provider.origin
    if (!resolve) return noSearch
    const visit = new Visit(this.#traffic, signal)
    const result = await visit.ask(provider, { operation: 'resolve', sources: 0 }, async (work) =>
      readSearchReply(await resolve({ project, actor, run, goal, limit }, work), name, limit),
    )
    visit.finish()
    visit.release()
    return result
  }

  async close(): Promise<void> {
    await Promise.all([...this.providers.values()].map(({ origin }) => closeOrigin(origin)))
  }

  #find(project: string, name: string): OpenProvider | undefined {
    const provider = this.providers.get(name)
    return provider?.entry.projects?.includes(project) === false ? undefined : provider
  }
}

/** The request is built field by field, so that a provider learns nothing else. */
function recheck(visit: Visit, provider: OpenProvider, { project, actor, run }: Asker, batch: Slot[]) {
  const sources = batch.map(({ id, content }) => ({ id, content }))
  return visit.ask(provider, { operation: 'recheck', sources: sources.length }, (work) =>
    provider.origin.recheck({ project, actor, run, sources }, work),
  )
}
