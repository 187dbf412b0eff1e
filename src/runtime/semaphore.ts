import pLimit, { type LimitFunction } from 'p-limit'

/** Lets `width` tasks run at once. A task whose signal aborts while it waits is never started. */
export class Semaphore {
  readonly #limit: LimitFunction

  constructor(width: number) {
    this.#limit = pLimit(width)
  }

  run<Result>(signal: AbortSignal, task: () => Promise<Result>): Promise<Result> {
    return this.#limit(() => (signal.aborted ? Promise.reject(signal.reason) : task()))
  }
}

/** Runs `task` on every item, `width` at a time. After a failure it starts no more, and waits for those under way. */
export async function mapBounded<Item, Result>(
  items: readonly Item[],
  { width, signal }: { width: number; signal: AbortSignal },
  task: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const errors: unknown[] = []
  const results = await pLimit(width).map(items, async (item) => {
    try {
      signal.throwIfAborted()
      if (errors.length === 0) return await task(item)
    } catch (error) {
      errors.push(error)
    }
  })
  if (errors.length > 0) throw errors[0]
  return results as Result[]
}
