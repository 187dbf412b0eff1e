/**
 * Runs `task` on every item, `width` at a time. After a failure or an abort it starts no more. It rejects only when
 * those under way have ended, since their memory counts as free from then on.
 */
export async function mapBounded<Item, Result>(
  items: readonly Item[],
  { width, signal }: { width: number; signal: AbortSignal },
  task: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results = new Array<Result>(items.length)
  const queue = items.entries()
  const errors: unknown[] = []
  async function drain(): Promise<void> {
    try {
      for (const [index, item] of queue) {
        if (errors.length > 0) return
        signal.throwIfAborted()
        results[index] = await task(item)
      }
    } catch (error) {
      errors.push(error)
    }
  }
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, drain))
  if (errors.length > 0) throw errors[0]
  return results
}

/** Lets `width` tasks run at once. The queue is bounded by the requests in flight, and an abort leaves it. */
export class Turns {
  #running = 0
  readonly #queue = new Set<() => void>()

  constructor(private readonly width: number) {}

  async run<Result>(signal: AbortSignal, task: () => Promise<Result>): Promise<Result> {
    signal.throwIfAborted()
    if (this.#running < this.width) this.#running++
    else await this.#wait(signal)
    try {
      return await task()
    } finally {
      const [next] = this.#queue
      if (next) next()
      else this.#running--
    }
  }

  #wait(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const proceed = () => {
        this.#queue.delete(proceed)
        signal.removeEventListener('abort', proceed)
        if (signal.aborted) reject(signal.reason)
        else resolve()
      }
      this.#queue.add(proceed)
      signal.addEventListener('abort', proceed)
    })
  }
}
