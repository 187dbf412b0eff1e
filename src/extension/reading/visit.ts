import { setMaxListeners } from 'node:events'
import { limits } from '../../protocol/limits.js'
import type { ReasonCode } from '../../protocol/reasons.js'
import type { Entry } from '../config.js'
import { asFault, failure, failureOf, gateTooLarge, type Origin, sourceTooLarge, type Work } from '../origin.js'
import type { Failure } from '../reader.js'
import { type ByteBudget, Lease, type Share } from './budget.js'
import { dispose } from './content.js'
import { type Operation, startSpan, traceHeaders } from './tracing.js'

const MAX_REQUESTS_PER_PROVIDER = 2048
const MAX_REQUESTS = 8192
const STOP_TIMEOUT_MS = 500

export const late = failure('deadline_exceeded', 'The provider did not answer before the deadline.')
const busy = failure('overloaded', 'Too many requests to providers are under way.')

export interface OpenProvider {
  name: string
  entry: Entry
  origin: Origin
  share: Share
  requests: number
}

export interface RequestEvent {
  provider: string
  durationMs: number
  failure?: ReasonCode
}

/** What all gates share. */
export interface Traffic {
  budget: ByteBudget
  requests: number
  onRequest?: ((event: RequestEvent) => void) | undefined
}

/** One gate's requests to the providers, and what they have spent. */
export class Visit {
  overLimit = false
  #admittedBytes = 0
  #runningTasks = 0
  #isReleased = false
  readonly #owned: Buffer[] = []
  readonly #lease = new Lease()
  readonly #unanswered = new Set<(outcome: Failure) => void>()
  readonly #giveUp = () => {
    for (const settle of this.#unanswered) settle(late)
  }

  constructor(
    private readonly traffic: Traffic,
    private readonly signal: AbortSignal,
  ) {
    setMaxListeners(0, signal)
    signal.addEventListener('abort', this.#giveUp)
  }

  /** Never rejects, and settles when the signal aborts, whether or not the provider heeds it. */
  ask<Result>(
    provider: OpenProvider,
    { operation, sources }: { operation: Operation; sources: number },
    task: (work: Work) => Promise<Result>,
  ): Promise<Result | Failure> {
    const { traffic, signal } = this
    if (signal.aborted) return Promise.resolve(late)
    if (provider.requests >= MAX_REQUESTS_PER_PROVIDER || traffic.requests >= MAX_REQUESTS) return Promise.resolve(busy)
    provider.requests++
    traffic.requests++
    const startedMs = performance.now()
    const span = startSpan(operation, provider.name, sources)
    return new Promise((resolve) => {
      const settle = (outcome: Result | Failure, code?: ReasonCode) => {
        if (!this.#unanswered.delete(fail)) return
        provider.requests--
        traffic.requests--
        resolve(outcome)
        span.end(code)
        const durationMs = performance.now() - startedMs
        traffic.onRequest?.({ provider: provider.name, durationMs, ...(code && { failure: code }) })
      }
      const fail = (outcome: Failure) => settle(outcome, outcome.code)
      this.#unanswered.add(fail)
      this.#runningTasks++
      span
        .run(() => task(this.workFor(provider.share)))
        .finally(this.#taskStopped)
        .then(settle, (error) => fail(failureOf(asFault(error))))
    })
  }

  /** No more requests will be made. */
  finish(): void {
    this.signal.removeEventListener('abort', this.#giveUp)
    if (this.signal.aborted) this.traffic.budget.cancel(this.#lease)
  }

  /** Work that was cut short holds its bytes until it has stopped. */
  readonly release = (): void => {
    this.#isReleased = true
    this.traffic.budget.cancel(this.#lease)
    if (this.#runningTasks === 0) this.#endLease()
    else setTimeout(this.#endLease, STOP_TIMEOUT_MS).unref()
  }

  readonly #endLease = (): void => {
    if (this.#owned.length > 0) dispose(this.#owned.splice(0))
    this.traffic.budget.end(this.#lease)
  }

  readonly #taskStopped = (): void => {
    if (--this.#runningTasks === 0 && this.#isReleased) this.#endLease()
  }

  workFor(share: Share): Work {
    const { budget } = this.traffic
    return {
      signal: this.signal,
      admit: (sourceBytes) => {
        if (sourceBytes > limits.maxSourceBytes) return sourceTooLarge
        this.#admittedBytes += sourceBytes
        this.overLimit = this.#admittedBytes > limits.maxGateBytes
        return this.overLimit ? gateTooLarge : undefined
      },
      exceed: () => {
        this.#admittedBytes = Number.POSITIVE_INFINITY
        this.overLimit = true
      },
      hold: (bytes) => budget.hold(this.#lease, share, bytes),
      free: (bytes) => budget.free(this.#lease, share, bytes),
      own: (bytes) => void this.#owned.push(bytes),
      traceHeaders,
    }
  }
}
