const MAX_OVERDRAFTS = 2

/**
 * Bounds the bytes that requests hold in memory. Each may hold `freeBytes` without being counted, so that a small
 * request never waits for a large one.
 *
 * Requests take bytes as they arrive, so they could all wait with half of what they need. To prevent that deadlock, one
 * request of a group (a provider) gets an overdraft: it is not counted, and only its own limit bounds it.
 */
export class ByteSemaphore {
  countedBytes = 0
  /** The groups that have an overdraft. */
  readonly overdrawn = new Set<string>()
  readonly waiters = new Set<() => void>()
  /** Lets each waiter try again, oldest first. */
  readonly wake = (): void => {
    for (const retry of this.waiters) retry()
  }

  constructor(
    readonly limitBytes: number,
    readonly freeBytes: number,
  ) {}
}

/** What one request holds of a `ByteSemaphore`. */
export class Lease {
  #heldBytes = 0
  #countedBytes = 0
  #overdraft: string | undefined
  #isReleased = false

  constructor(private readonly semaphore: ByteSemaphore) {}

  /** Takes `bytes` if there is room now. Without a `group` it gets no overdraft. */
  tryHold(bytes: number, group?: string): boolean {
    const { countedBytes, limitBytes, overdrawn } = this.semaphore
    if (this.#isReleased) return false
    if (countedBytes - this.#countedBytes + this.#counted(this.#heldBytes + bytes) > limitBytes) {
      if (group === undefined || overdrawn.has(group) || overdrawn.size >= MAX_OVERDRAFTS) return false
      overdrawn.add(group)
      this.#overdraft = group
      queueMicrotask(this.semaphore.wake)
    }
    this.#set(this.#heldBytes + bytes)
    return true
  }

  /** Waits for room. False if none comes within `waitMs`. */
  hold(bytes: number, group: string, waitMs: number): Promise<boolean> {
    const { waiters } = this.semaphore
    return new Promise((resolve) => {
      const end = (isHeld: boolean) => {
        waiters.delete(retry)
        clearTimeout(timer)
        resolve(isHeld)
      }
      const retry = () => this.tryHold(bytes, group) && end(true)
      const timer = setTimeout(end, Math.max(0, waitMs), false)
      waiters.add(retry)
      retry()
    })
  }

  free(bytes: number): void {
    const { freeBytes, overdrawn, wake } = this.semaphore
    const wasLarge = this.#heldBytes > freeBytes
    this.#set(Math.max(0, this.#heldBytes - bytes))
    if (this.#overdraft !== undefined && this.#heldBytes <= freeBytes) {
      overdrawn.delete(this.#overdraft)
      this.#overdraft = undefined
    }
    if (wasLarge) wake()
  }

  readonly release = (): void => {
    this.#isReleased = true
    this.free(this.#heldBytes)
  }

  #counted(heldBytes: number): number {
    return this.#overdraft === undefined ? Math.max(0, heldBytes - this.semaphore.freeBytes) : 0
  }

  #set(heldBytes: number): void {
    this.semaphore.countedBytes += this.#counted(heldBytes) - this.#countedBytes
    this.#countedBytes = this.#counted(heldBytes)
    this.#heldBytes = heldBytes
  }
}
