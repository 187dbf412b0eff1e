import type { ReasonCode } from '../../protocol/reasons.js'
import { sourceKey } from '../../protocol/shapes.js'
import { untilAborted } from '../../runtime/deadline.js'
import type { Entry } from '../config.js'
import {
  asProviderError,
  closeDriver,
  failure,
  failureOf,
  gateTooLarge,
  type Outcome,
  outcomes,
  type ProviderDriver,
} from '../driver.js'
import type { Asker, Failure, Probe, Query, ReaderSettings, Reading, SourceReader, Wanted } from '../reader.js'
import { readSearchReply } from './search-reply.js'
import { DriverContext, ReadSession, sourceMemory } from './session.js'
import { type Operation, startSpan, traceHeaders } from './tracing.js'

const MAX_BATCHES_AT_ONCE = 64
const MAX_REQUESTS_PER_PROVIDER = 2048
const MAX_REQUESTS = 8192

const unknown = failure('provider_unknown', 'No provider of this name is configured for this project.')
const noSearch = failure('provider_unsupported', 'This provider has no search.')
const late = failure('deadline_exceeded', 'The provider did not answer before the deadline.')
const busy = failure('overloaded', 'Too many requests to providers are under way.')

export interface OpenProvider {
  name: string
  entry: Entry
  settings: ReaderSettings
  driver: ProviderDriver
  requests: number
}

export interface RequestEvent {
  provider: string
  durationMs: number
  failure?: ReasonCode | undefined
}

type Slot = Wanted & Partial<Probe>

function readingOf(outcome: Outcome): Reading {
  if (!outcome.ok || !outcome.digests || !outcome.body) return outcome
  const { partHashes, ...version } = outcome.digests
  return { ok: true, content: { ...version, ...outcome.body } }
}

const unlessRefused = ({ refused }: ReadSession, slot: Slot, outage: Failure): Failure =>
  refused.has(sourceKey(slot)) ? outcomes.forbidden : outage

/** Splits the sources of one gate or read into batches, and asks all their providers at once. */
export class BatchingReader implements SourceReader {
  readonly #memory = sourceMemory()
  readonly #retryAfterMs = new WeakMap<AbortSignal, number>()
  #requests = 0

  constructor(
    private readonly providers: ReadonlyMap<string, OpenProvider>,
    private readonly onRequest?: (event: RequestEvent) => void,
  ) {}

  settings(project: string, name: string) {
    return this.#find(project, name)?.settings
  }

  async observe(asker: Asker, probes: readonly Probe[], signal: AbortSignal) {
    const session = new ReadSession(signal, this.#memory)
    const observations = await this.#recheck(session, asker, probes).finally(session.lease.release)
    return { observations, overLimit: session.overLimit }
  }

  async read(asker: Asker, wanted: Wanted[], signal: AbortSignal) {
    const session = new ReadSession(signal, this.#memory, true)
    const found = await this.#recheck(session, asker, wanted)
    return { readings: found.map(readingOf), overLimit: session.overLimit, release: session.lease.release }
  }

  async search({ project, actor, run }: Asker, { provider: name, goal, limit }: Query, signal: AbortSignal) {
    const provider = this.#find(project, name)
    if (!provider) return unknown
    const { resolve } = provider.driver
    if (!resolve) return noSearch
    const session = new ReadSession(signal, this.#memory)
    const result = await this.#ask(session, provider, 'resolve', [], async (context) =>
      readSearchReply(await resolve({ project, actor, run, goal, limit }, context), name, limit),
    ).finally(session.lease.release)
    if (!result.ok) this.#notePause(signal, result)
    return result
  }

  retryAfterMs(signal: AbortSignal): number {
    return this.#retryAfterMs.get(signal) ?? 0
  }

  async close(): Promise<void> {
    await Promise.all([...this.providers.values()].map(({ driver }) => closeDriver(driver)))
  }

  #find(project: string, name: string): OpenProvider | undefined {
    const provider = this.providers.get(name)
    return provider?.entry.projects?.includes(project) === false ? undefined : provider
  }

  #notePause(signal: AbortSignal, { retryAfterMs = 0 }: Failure): void {
    if (retryAfterMs > this.retryAfterMs(signal)) this.#retryAfterMs.set(signal, retryAfterMs)
  }

  async #recheck(session: ReadSession, { project, actor, run }: Asker, wanted: readonly Slot[]): Promise<Outcome[]> {
    const found = new Map<Slot, Outcome>()
    const drain = async (provider: OpenProvider, slots: Slot[]) => {
      while (slots.length > 0) {
        const batch = slots.splice(0, provider.entry.batchSize)
        // Built field by field, so that a provider learns nothing else.
        const request = { project, actor, run, sources: batch.map(({ id, content }) => ({ id, content })) }
        const reply = await this.#ask(session, provider, 'recheck', batch, (context) =>
          provider.driver.recheck(request, context),
        )
        for (const [at, slot] of batch.entries())
          found.set(slot, Array.isArray(reply) ? (reply[at] ?? late) : unlessRefused(session, slot, reply))
      }
    }
    const drains: Promise<void>[] = []
    for (const [name, provider] of this.providers) {
      const slots = this.#find(project, name) ? wanted.filter((slot) => slot.provider === name) : []
      for (let lane = 0; lane < MAX_BATCHES_AT_ONCE && slots.length > 0; lane++) drains.push(drain(provider, slots))
    }
    await Promise.all(drains)
    for (const outcome of found.values()) if (!outcome.ok) this.#notePause(session.signal, outcome)
    return wanted.map((slot) => found.get(slot) ?? unknown)
  }

  /** Never rejects, and settles when the signal aborts, whether or not the provider heeds it. */
  async #ask<Result>(
    session: ReadSession,
    provider: OpenProvider,
    operation: Operation,
    batch: Slot[],
    task: (context: DriverContext) => Promise<Result>,
  ): Promise<Result | Failure> {
    const { signal, keepsContent } = session
    if (session.overLimit) return gateTooLarge
    if (signal.aborted) return late
    if (provider.requests >= MAX_REQUESTS_PER_PROVIDER || this.#requests >= MAX_REQUESTS) return busy
    provider.requests++
    this.#requests++
    const startedMs = performance.now()
    const span = startSpan(operation, provider.name, batch.length)
    const parts = new Map<string, Probe['parts']>()
    for (const slot of batch) if (slot.parts?.length) parts.set(slot.id, slot.parts)
    const start = () => task(new DriverContext(session, provider.name, { keepsContent, parts }, traceHeaders()))
    let failed: Failure | undefined
    try {
      return await untilAborted(span.run(start), signal)
    } catch (error) {
      failed = signal.aborted ? late : failureOf(asProviderError(error))
      return failed
    } finally {
      provider.requests--
      this.#requests--
      span.end(failed?.code)
      this.onRequest?.({ provider: provider.name, durationMs: performance.now() - startedMs, failure: failed?.code })
    }
  }
}
