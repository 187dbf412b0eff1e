import { setMaxListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from 'pino'

const REPEAT_LOG_MS = 60_000
/** Every job can be cut short at any point, so a store that hangs need not hold up a shutdown. */
const MAX_STOP_MS = 1000

export type BackgroundJob = (signal: AbortSignal, onError: (error: unknown) => void) => Promise<unknown>

/** Work in the background. Its timers keep no script alive. */
export class Jobs {
  readonly #stopping = new AbortController()
  readonly #running: Promise<void>[] = []

  constructor(private readonly log: Logger) {
    setMaxListeners(0, this.#stopping.signal)
  }

  /** Runs `job` again and again, each time after a pause of `nextPauseMs()`. A failure is logged, once a minute. */
  repeat(name: string, nextPauseMs: (isFirst: boolean) => number, job: BackgroundJob): void {
    const { signal } = this.#stopping
    let loggedAtMs = Number.NEGATIVE_INFINITY
    const onError = (error: unknown) => {
      if (signal.aborted || performance.now() - loggedAtMs < REPEAT_LOG_MS) return
      loggedAtMs = performance.now()
      this.log.error({ job: name, cause: error instanceof Error ? error.message : String(error) }, `${name} failed`)
    }
    const loop = async () => {
      for (let isFirst = true; !signal.aborted; isFirst = false) {
        await sleep(nextPauseMs(isFirst), undefined, { signal, ref: false })
          .then(() => job(signal, onError))
          .catch(onError)
      }
    }
    this.#running.push(loop())
  }

  async stop(): Promise<void> {
    this.#stopping.abort()
    const patience = new AbortController()
    await Promise.race([Promise.all(this.#running), sleep(MAX_STOP_MS, undefined, patience).catch(() => {})])
    patience.abort()
  }
}
