import { setMaxListeners } from 'node:events'
import { limits } from '../../protocol/limits.js'
import { sourceKey } from '../../protocol/shapes.js'
import { ByteSemaphore, Lease } from '../../runtime/byte-semaphore.js'
import { yieldIfDue } from '../../runtime/yield.js'
import { type Found, gateTooLarge, isRefusal, type Outcome, ProviderError, sourceTooLarge } from '../driver.js'
import type { Failure, Part } from '../reader.js'

/** A read of up to this size waits neither for memory nor for its share of the event loop. */
export const SMALL_READ_BYTES = 128 * 1024
const SHARED_BYTES = 32 * 1024 * 1024
/** Stop waiting for memory after this long: a read that got it later could not meet its deadline. */
const MAX_WAIT_MS = 1500

/** The memory for sources, which all reads of one process share. */
export const sourceMemory = () => new ByteSemaphore(SHARED_BYTES, SMALL_READ_BYTES)

/** What to make of the bytes of one batch. It is plain data, so that it can go to a child process. No provider sees it. */
export interface DigestPlan {
  keepsContent: boolean
  /** The content goes to a rendition, which also needs what the driver knows of it. */
  isForRendition?: boolean
  /** The ranges to hash, by source id. Sources without any are left out. */
  parts: ReadonlyMap<string, readonly Part[]>
}

/** One gate's or read's requests to all providers, and the bytes that they have spent. */
export class ReadSession {
  readonly lease: Lease
  readonly startedMs = performance.now()
  /** By `sourceKey`: the sources that are forbidden, even if their batch fails or runs out of time. */
  readonly refused = new Set<string>()
  admittedBytes = 0

  constructor(
    readonly signal: AbortSignal,
    memory = sourceMemory(),
    readonly keepsContent = false,
  ) {
    this.lease = new Lease(memory)
    // One gate may have hundreds of requests under way.
    setMaxListeners(0, signal)
  }

  get overLimit(): boolean {
    return this.admittedBytes > limits.maxGateBytes
  }
}

/** What a driver is given with each request: its limits, its memory, and the plan for `digestSource`. */
export class DriverContext {
  readonly signal: AbortSignal

  constructor(
    private readonly session: ReadSession,
    private readonly provider = '',
    readonly plan: DigestPlan = { keepsContent: false, parts: new Map() },
    /** The trace context, for requests that go out. */
    readonly traceHeaders: Record<string, string> = {},
    /** Takes each source as soon as it is read, so that a batch need not be held in memory. */
    readonly render?: (found: Found) => Found,
    /** With `credentials`: the bearer token of the request's actor. */
    readonly token?: string,
  ) {
    this.signal = session.signal
  }

  /** The context for a driver whose bytes go to a rendition. It shares this one's limits and memory. */
  forRendition(render: (found: Found) => Found): DriverContext {
    const plan = { keepsContent: true, isForRendition: true, parts: new Map() }
    return new DriverContext(this.session, this.provider, plan, this.traceHeaders, render, this.token)
  }

  withToken(token: string): DriverContext {
    return new DriverContext(this.session, this.provider, this.plan, this.traceHeaders, this.render, token)
  }

  /** Call it as soon as a source's outcome is known, so that no outage of its batch can hide a lost right. */
  noteIfRefused(id: string, outcome: Outcome | undefined): void {
    if (isRefusal(outcome)) this.session.refused.add(sourceKey({ provider: this.provider, id }))
  }

  /** Counts a source towards the gate's limit. Returns the refusal if it is over that, or over a source's limit. */
  admit(sourceBytes: number): Failure | undefined {
    if (sourceBytes > limits.maxSourceBytes) return sourceTooLarge
    this.session.admittedBytes += sourceBytes
    return this.session.overLimit ? gateTooLarge : undefined
  }

  /** Marks the gate as over its limit, where the exact size is not known. */
  exceed(): void {
    this.session.admittedBytes = Number.POSITIVE_INFINITY
  }

  /** Reserves memory. Call it before fetching bytes. Throws `overloaded` if none becomes free in time. */
  async hold(bytes: number): Promise<void> {
    const { lease, startedMs } = this.session
    if (lease.tryHold(bytes, this.provider)) return
    if (!(await lease.hold(bytes, this.provider, startedMs + MAX_WAIT_MS - performance.now())))
      throw new ProviderError('overloaded', 'Too many bytes of sources are being read at once.')
  }

  tryHold(bytes: number): boolean {
    return this.session.lease.tryHold(bytes)
  }

  free(bytes: number): void {
    this.session.lease.free(bytes)
  }

  /** Call it before each piece of a long computation. It lets other requests run, and throws after an abort. */
  async pause(): Promise<void> {
    await yieldIfDue()
    this.signal.throwIfAborted()
  }

  get isSmall(): boolean {
    return this.session.admittedBytes <= SMALL_READ_BYTES
  }
}
