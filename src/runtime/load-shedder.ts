const MAX_REQUESTS = 2048
/** Further room for urgent requests, so that a revocation or a `finish` gets through an overload. */
const RESERVED_REQUESTS = 128
const SAMPLE_MS = 50
/** The event loop's utilisation from which it counts as busy, and as saturated. */
const BUSY = 0.4
const SATURATED = 0.8
/** A busy event loop starts no more than this weight of requests, which it can finish well within the deadline. */
const ENOUGH_WEIGHT = 2500
const UNKNOWN_WEIGHT = 40
/** So that one huge request does not shut out all others. */
const MAX_WEIGHT = 1000
/** An idle event loop starts this many more: those under way are only waiting for a provider. */
const EXTRA_STARTS_PER_SAMPLE = 32
const LOOK_AGAIN_MS = 5
/** A burst may queue freely. After a refusal the queue is cut to this length, until there was none for a second. */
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
 * The admission queue. A request starts only when those under way leave time for it: a gateway that started all that
 * arrives would finish nothing, and deny late.
 */
export class LoadShedder {
  readonly #waiters: Waiter[] = []
  readonly #started = new Set<Weighed>()
  readonly #urgent = new Set<Weighed>()
  #extraStarts = { count: 0, sinceMs: 0 }
  #timer: NodeJS.Timeout | undefined
  #refusedAtMs = Number.NEGATIVE_INFINITY
  #connectedAtMs = Number.NEGATIVE_INFINITY

  constructor(
    private readonly maxWaitMs: number,
    private readonly load = loadMeter(),
  ) {}

  /** Whether a request may start, or a promise of that if it has to wait. An urgent one never waits. */
  pass(request: Weighed, isUrgent = false): boolean | Promise<boolean> {
    const requests = this.#started.size + this.#urgent.size + this.#waiters.length
    if (requests >= MAX_REQUESTS + (isUrgent ? RESERVED_REQUESTS : 0)) return false
    if (isUrgent) {
      this.#urgent.add(request)
      return true
    }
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
    this.#urgent.delete(request)
  }

  /**
   * Node accepts one connection in each turn of the event loop, and those left in the kernel can't be refused. So while
   * connections arrive, a saturated loop starts nothing, which keeps its turns short.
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

  /** Refuses those that have waited too long, and keeps only the newest, which have the most time left. */
  #refuseLate(nowMs: number): void {
    const late = this.#waiters.findLastIndex(({ sinceMs }) => nowMs - sinceMs > this.maxWaitMs) + 1
    if (late === 0) return
    this.#refusedAtMs = nowMs
    for (const { answer } of this.#waiters.splice(0, Math.max(late, this.#waiters.length - WAITERS_IN_OVERLOAD)))
      answer(false)
  }
}
