/** Runs `task` on every item, `width` at a time. After a failure or an abort it starts no more. */
export async function mapBounded<Item, Result>(
  items: readonly Item[],
  { width, signal }: { width: number; signal: AbortSignal },
  task: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results = new Array<Result>(items.length)
  const queue = items.entries()
  let failed = false
  async function drain(): Promise<void> {
    try {
      for (const [index, item] of queue) {
        if (failed) return
        signal.throwIfAborted()
        results[index] = await task(item)
      }
    } catch (error) {
      failed = true
      throw error
    }
  }
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, drain))
  return results
}
