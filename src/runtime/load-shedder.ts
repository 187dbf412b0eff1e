const SAMPLE_MS = 50
/** Shares of its time that the event loop works. */
const BUSY = 0.4
const SATURATED = 0.8
/** This much work in flight keeps a busy event loop fed, and is done in a fraction of the deadline. */
const ENOUGH_WEIGHT = 2500
const UNKNOWN_WEIGHT = 40
/** No one request shuts out all others. */
const MAX_WEIGHT = 1000
/** Beyond that weight, for as long as the event loop has time: those in flight may only be waiting for a provider. */
const EXTRA_STARTS_PER_SAMPLE = 32
const LOOK_AGAIN_MS = 5
/** A burst may queue freely. Once a request has waited in vain it is no burst, and the queue is kept this short. */
const WAITERS_IN_OVERLOAD = 32
const CALM_AFTER_MS = 1000

interface Weighed {
  weight?: number
}

interface Waiter {
  request: Weighed
  sinceMs: number
  answer(mayStart: boolean): void
}

function loadMeter(): () => number {
  let sample = performance.eventLoopUtilization()
  let [sampledAtMs, load] = [performance.now(), 0]
  return () => {
    if (performance.now() - sampledAtMs < SAMPLE_MS) return load
    load = performance.eventLoopUtilization(sample).utilization
    sample = performance.eventLoopUtilization()
    sampledAtMs = performance.now()
    return load
  }
}

/**
 * Gives new requests only the time that those under way leave over. A gateway that started all that arrives would
 * finish nothing, and deny late.
 */
export class LoadShedder {
  readonly #waiters: Waiter[] = []
  readonly #started = new Set<Weighed>()
  #extraStarts = { count: 0, sinceMs: 0 }
  #timer: NodeJS.Timeout | undefined
  #refusedAtMs = Number.NEGATIVE_INFINITY
  #connectedAtMs = Number.NEGATIVE_INFINITY

  constructor(
    private readonly maxWaitMs: number,
    private readonly load = loadMeter(),
  ) {}

  /** Whether a request may start; a promise if it has to wait a little to know. */
  pass(request: Weighed): boolean | Promise<boolean> {
    const nowMs = performance.now()
    if (this.#waiters.length === 0 && this.#tryStart(request, nowMs)) return true
    if (this.#waiters.length >= WAITERS_IN_OVERLOAD && nowMs - this.#refusedAtMs < CALM_AFTER_MS) {
      this.#refusedAtMs = nowMs
      return false
    }
    this.#lookAgain()
    return new Promise((answer) => this.#waiters.push({ request, sinceMs: nowMs, answer }))
  }

  leave(request: Weighed): void {
    this.#started.delete(request)
  }

  /**
   * Node accepts one connection in each turn of the event loop. While it is busy, the rest would wait in the kernel
   * for minutes, where nothing can refuse them. So accepting goes before starting.
   */
  noteConnection(): void {
    this.#connectedAtMs = performance.now()
  }

  #isFull(): boolean {
    let sum = 0
    for (const { weight = UNKNOWN_WEIGHT } of this.#started) sum += Math.min(weight, MAX_WEIGHT)
    return sum >= ENOUGH_WEIGHT
  }

  #mayStart(nowMs: number): boolean {
    const load = this.load()
    if (load > SATURATED && this.#started.size > 0 && nowMs - this.#connectedAtMs < SAMPLE_MS) return false
    if ((load < BUSY && this.#waiters.length === 0) || !this.#isFull()) return true
    if (nowMs - this.#extraStarts.sinceMs >= SAMPLE_MS) this.#extraStarts = { count: 0, sinceMs: nowMs }
    return load < BUSY && this.#extraStarts.count++ < EXTRA_STARTS_PER_SAMPLE
  }

  #tryStart(request: Weighed, nowMs: number): boolean {
    const mayStart = this.#mayStart(nowMs)
    if (mayStart) this.#started.add(request)
    return mayStart
  }

  #lookAgain(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined
      const nowMs = performance.now()
      this.#refuseLate(nowMs)
      while (this.#waiters[0] && this.#tryStart(this.#waiters[0].request, nowMs)) this.#waiters.shift()?.answer(true)
      if (this.#waiters.length > 0) this.#lookAgain()
    }, LOOK_AGAIN_MS)
  }

  /** The newest are kept: they have the most of their deadline left. */
  #refuseLate(nowMs: number): void {
    const late = this.#waiters.findLastIndex(({ sinceMs }) => nowMs - sinceMs > this.maxWaitMs) + 1
    if (late === 0) return
    this.#refusedAtMs = nowMs
    for (const { answer } of this.#waiters.splice(0, Math.max(late, this.#waiters.length - WAITERS_IN_OVERLOAD)))
      answer(false)
  }
}
