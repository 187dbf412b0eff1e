import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Reason } from '../protocol/shapes.js'

/** How long past the deadline a denial may wait to be recorded. It must be sent within 250 ms. */
const GRACE_MS = 150
const MIN_GRACE_MS = 20
const MAX_BUSY_MS = 8

/** One request's time, from its arrival. */
export class Deadline {
  readonly #startedAtMs = performance.now()
  readonly #controller = new AbortController()
  readonly #durationMs: number
  readonly #caller: AbortSignal
  readonly #abort = () => this.#controller.abort()
  #timer: NodeJS.Timeout
  #pausedAtMs = this.#startedAtMs
  /** The caller has had its answer. */
  closed = false

  /** `giveUp` is called if the request is still unanswered when the grace after the deadline has passed too. */
  constructor(durationMs: number, caller: AbortSignal, giveUp: () => void) {
    this.#durationMs = durationMs
    this.#caller = caller
    if (caller.aborted) this.#abort()
    caller.addEventListener('abort', this.#abort)
    this.#timer = setTimeout(() => {
      this.#abort()
      this.#timer = setTimeout(giveUp, Math.max(MIN_GRACE_MS, durationMs + GRACE_MS - this.elapsedMs))
    }, durationMs)
  }

  /** Aborts at the deadline, or when the caller disconnects. */
  get signal(): AbortSignal {
    return this.#controller.signal
  }

  get elapsedMs(): number {
    return performance.now() - this.#startedAtMs
  }

  get callerLeft(): boolean {
    return this.#caller.aborted
  }

  /** Reads the clock, since the timer can't fire while the event loop is busy. */
  get passed(): boolean {
    return this.signal.aborted || this.elapsedMs >= this.#durationMs
  }

  get reason(): Reason {
    const detail = this.callerLeft ? 'The caller disconnected.' : `The check did not end within ${this.#durationMs} ms.`
    return { code: 'deadline_exceeded', detail }
  }

  /** For long computations: lets other requests' deadlines fire, if this one has kept the event loop for a while. */
  async pause(): Promise<void> {
    if (performance.now() - this.#pausedAtMs < MAX_BUSY_MS) return
    await nextTurn()
    this.#pausedAtMs = performance.now()
  }

  close(): void {
    this.closed = true
    clearTimeout(this.#timer)
    this.#caller.removeEventListener('abort', this.#abort)
  }
}
