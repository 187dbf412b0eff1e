import { ProviderError } from '../driver.js'
import { throttledFor } from './replies.js'

/** Leaves an origin alone for as long as it has asked. Each key has a quota, and so a pause, of its own. */
export class Pauses {
  readonly #untilMs = new Map<string, number>()

  async run<Result>(key: string, request: () => Promise<Result>): Promise<Result> {
    const leftMs = (this.#untilMs.get(key) ?? 0) - performance.now()
    if (leftMs > 0) throw throttledFor(leftMs)
    try {
      return await request()
    } catch (error) {
      if (error instanceof ProviderError && error.retryAfterMs) throw throttledFor(this.#pause(key, error.retryAfterMs))
      throw error
    }
  }

  /** Returns the time that is left, since a later reply that asks for less does not shorten a pause. */
  #pause(key: string, askedMs: number): number {
    const nowMs = performance.now()
    for (const [other, untilMs] of this.#untilMs) if (untilMs <= nowMs) this.#untilMs.delete(other)
    const pauseMs = Math.max(askedMs, (this.#untilMs.get(key) ?? 0) - nowMs)
    this.#untilMs.set(key, nowMs + pauseMs)
    return pauseMs
  }
}
