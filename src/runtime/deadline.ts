import type { Reason } from '../protocol/types.js'
import { headroomMs, noteLateness } from './lateness.js'
import { yieldIfDue } from './yield.js'

/** How long past the deadline a denial may wait to be recorded. It must be sent within 250 ms. */
const GRACE_MS = 150
const MIN_GRACE_MS = 20
/** Where timers fire late, a request is ended early by up to this share of its time, so that its denial is not late. */
const MAX_EARLY_SHARE = 1 / 3
/** Load comes in waves, so the time at which to end is worked out again this often. */
const LOOK_AGAIN_MS = 200
/** Made once: hundreds of deadlines may fire together, and each error takes a stack trace. */
const ABORTED = new DOMException('The deadline has passed, or the caller has left.', 'AbortError')

/** As much of an AbortSignal as it takes to tell that a caller has disconnected. */
export interface Caller {
  readonly aborted: boolean
  addEventListener(type: 'abort', listener: () => void): void
  removeEventListener(type: 'abort', listener: () => void): void
}

/** One request's time, from its arrival. */
export class Deadline {
  static #open = 0
  readonly #startedAtMs = performance.now()
  readonly #controller = new AbortController()
  readonly #durationMs: number
  readonly #caller: Caller
  readonly #abort = () => this.#controller.abort(ABORTED)
  #timer: NodeJS.Timeout
  /** The caller has had its answer. */
  closed = false

  /** `giveUp` is called if the request is still unanswered when the grace after the deadline has passed too. */
  constructor(durationMs: number, caller: Caller, giveUp: () => void) {
    this.#durationMs = durationMs
    this.#caller = caller
    Deadline.#open++
    if (caller.aborted) this.#abort()
    caller.addEventListener('abort', this.#abort)
    const endIfDue = () => {
      const endMs = durationMs - Math.min(headroomMs(Deadline.#open), durationMs * MAX_EARLY_SHARE)
      const { elapsedMs } = this
      if (elapsedMs < endMs) {
        this.#timer = this.#at(Math.min(endMs, elapsedMs + LOOK_AGAIN_MS), endIfDue)
        return
      }
      this.#abort()
      this.#timer = this.#at(Math.max(elapsedMs + MIN_GRACE_MS, endMs + GRACE_MS), giveUp)
    }
    this.#timer = this.#at(durationMs * (1 - MAX_EARLY_SHARE), endIfDue)
  }

  #at(elapsedMs: number, task: () => void): NodeJS.Timeout {
    return setTimeout(
      () => {
        noteLateness(this.elapsedMs - elapsedMs)
        task()
      },
      Math.max(0, Math.ceil(elapsedMs - this.elapsedMs)),
    )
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

  /** For long computations: lets other requests' deadlines fire. */
  pause(): Promise<void> | undefined {
    return yieldIfDue()
  }

  close(): void {
    if (this.closed) return
    this.closed = true
    Deadline.#open--
    clearTimeout(this.#timer)
    this.#caller.removeEventListener('abort', this.#abort)
  }
}

/** Settles as `promise` does, but rejects as soon as the signal aborts. */
export function untilAborted<Result>(promise: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason)
    if (signal.aborted) abort()
    signal.addEventListener('abort', abort)
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort))
  })
}
