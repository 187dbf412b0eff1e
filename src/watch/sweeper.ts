import type { Runtime } from '../runmgr/request/runtime.js'
import { nextTimeAfter, type Schedule } from './schedule.js'
import { claimSweep, sweep } from './sweep.js'

/** Tracks when this replica's next sweep is due. A sweep that falls due while it is down or still sweeping is skipped. */
export class Sweeper {
  readonly #runtime: Runtime
  readonly #settings: Schedule & { maxSweepsPerDay: number }
  #dueAtMs: number | undefined

  constructor(runtime: Runtime, settings: Schedule & { maxSweepsPerDay: number }, nowMs = Date.now()) {
    this.#runtime = runtime
    this.#settings = settings
    this.#dueAtMs = nextTimeAfter(settings, nowMs)
  }

  async sweepIfDue(signal: AbortSignal, onError: (error: unknown) => void, nowMs = Date.now()) {
    const dueAtMs = this.#dueAtMs
    if (dueAtMs === undefined || nowMs < dueAtMs) return 'not_due'
    const startedAtMs = performance.now()
    // If the store fails here, the time is still due at the next call.
    const claim = await claimSweep(this.#runtime.store, dueAtMs, this.#settings.maxSweepsPerDay)
    try {
      if (claim !== 'claimed') return claim
      await sweep(this.#runtime, signal, onError)
      return 'swept'
    } finally {
      this.#dueAtMs = nextTimeAfter(this.#settings, nowMs + performance.now() - startedAtMs)
    }
  }
}
