import type { SendFailure } from './send.js'

export const GONE = 410
const UNDER_LOAD = [429, 502, 504]
const MESSAGES_AT_ONCE = 8
const FIRST_PAUSE_MS = 5000
const MAX_PAUSE_MS = 5 * 60_000
const MAX_RETRY_AFTER_MS = 24 * 3_600_000

/** Up to a fifth longer, so that what failed together is not tried again together. */
export const withJitter = (pauseMs: number): number => Math.round(pauseMs * (1 + Math.random() / 5))

/** The header holds seconds or a date, which is in GMT even where it does not say so. Anything else counts as 0. */
export function retryAfterMs({ retryAfter = '' }: SendFailure, nowMs: number): number {
  const value = retryAfter.trim()
  const dateMs = /^[A-Z][a-z]{2}/.test(value) ? Date.parse(value.replace(/( GMT)?$/, ' GMT')) : Number.NaN
  const waitMs = /^\d+$/.test(value) ? Number(value) * 1000 : dateMs - nowMs
  return waitMs > 0 ? Math.min(waitMs, MAX_RETRY_AFTER_MS) : 0
}

/** What the receiver has asked of this process, for all messages: to slow down, or to stop. */
export class Throttle {
  #pausedUntilMs = 0
  /** Zero while the receiver is not under load. */
  #pauseMs = 0

  /** How many messages may be sent now. After a pause, one goes first. */
  allowance(nowMs: number): number {
    if (nowMs < this.#pausedUntilMs) return 0
    return this.#pauseMs > 0 ? 1 : MESSAGES_AT_ONCE
  }

  /** Takes the failures among the messages that were sent together. */
  noteFailures(failures: SendFailure[], nowMs: number): void {
    const askedMs = Math.max(0, ...failures.map((failure) => retryAfterMs(failure, nowMs)))
    const isUnderLoad = askedMs > 0 || failures.some(({ status = 0 }) => UNDER_LOAD.includes(status))
    this.#pauseMs = isUnderLoad ? Math.min(2 * this.#pauseMs || FIRST_PAUSE_MS, MAX_PAUSE_MS) : 0
    const isGone = failures.some(({ status }) => status === GONE)
    this.#pausedUntilMs = isGone ? Number.POSITIVE_INFINITY : nowMs + Math.max(askedMs, withJitter(this.#pauseMs))
  }
}
