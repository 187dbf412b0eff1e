const STARTS_PER_TURN = 32
const SLOW_TURN_MS = 40
/** After a slow turn, four start; after one of this length or more, one. */
const SLOWEST_TURN_MS = 160
/** A burst may queue freely. Once a request has waited in vain it is no burst, and the queue is kept this short. */
const WAITERS_IN_OVERLOAD = 128
const CALM_AFTER_MS = 1000

interface Waiter {
  sinceMs: number
  answer(mayStart: boolean): void
}

/**
 * Gives new requests only the time that those under way leave over. Deadlines fire between turns of the event loop, so
 * a gateway that started all that arrives would finish nothing, and deny late.
 */
export class Turnstile {
  readonly #waiters: Waiter[] = []
  #starts = STARTS_PER_TURN
  #isWatching = false
  #refusedAtMs = Number.NEGATIVE_INFINITY

  constructor(private readonly maxWaitMs: number) {}

  /** Whether a request may start; a promise if it has to wait a little to know. */
  pass(): boolean | Promise<boolean> {
    const nowMs = performance.now()
    this.#watchTurn(nowMs)
    if (this.#waiters.length === 0 && this.#starts-- > 0) return true
    if (this.#waiters.length < WAITERS_IN_OVERLOAD || nowMs - this.#refusedAtMs > CALM_AFTER_MS) {
      return new Promise((answer) => this.#waiters.push({ sinceMs: nowMs, answer }))
    }
    this.#refusedAtMs = nowMs
    return false
  }

  #watchTurn(fromMs: number): void {
    if (this.#isWatching) return
    this.#isWatching = true
    setImmediate(() => {
      const nowMs = performance.now()
      const wasSlow = nowMs - fromMs > SLOW_TURN_MS
      this.#isWatching = false
      if (wasSlow || this.#waiters.length > 0) this.#watchTurn(nowMs)
      this.#starts = wasSlow ? Math.ceil(SLOWEST_TURN_MS / (nowMs - fromMs)) : STARTS_PER_TURN
      this.#release(nowMs)
    })
  }

  #release(nowMs: number): void {
    const [oldest] = this.#waiters
    if (oldest && nowMs - oldest.sinceMs > this.maxWaitMs) {
      this.#refusedAtMs = nowMs
      // The newest have the most of their deadline left.
      const isKept = ({ sinceMs }: Waiter, index: number) =>
        nowMs - sinceMs <= this.maxWaitMs && this.#waiters.length - index <= WAITERS_IN_OVERLOAD
      const firstKept = this.#waiters.findIndex(isKept)
      for (const { answer } of this.#waiters.splice(0, firstKept < 0 ? this.#waiters.length : firstKept)) answer(false)
    }
    for (const { answer } of this.#waiters.splice(0, this.#starts)) {
      this.#starts--
      answer(true)
    }
  }
}
