import { Fault } from '../origin.js'

const MIB = 1024 * 1024

/** What large reads may hold, of one provider and of all. */
const PROVIDER_BYTES = 32 * MIB
const TOTAL_BYTES = 48 * MIB
/** Small reads have room beyond that, so that they never queue behind large ones. */
const SMALL_READ_BYTES = 128 * 1024
const SMALL_READ_HEADROOM_BYTES = 32 * MIB
/** A provider gets this much whatever the others hold. */
const RESERVED_BYTES = 4 * MIB
const MAX_OVERDRAFTS = 2
const MAX_WAITERS_PER_PROVIDER = 256
/** Room that came later would go to gates with no time left to use it. */
const MAX_WAIT_MS = 1500

/** One provider's part of the budget. */
export class Share {
  heldBytes = 0
  waiters = 0
  hasOverdraft = false
}

/** What one gate holds. */
export class Lease {
  heldBytes = 0
  readonly byShare = new Map<Share, number>()
  overdraft: Share | undefined
  readonly startedMs = performance.now()
  /** It takes no more, but may still hold some. */
  isCancelled = false
  ended = false
}

interface Waiter {
  lease: Lease
  share: Share
  bytes: number
  timer: NodeJS.Timeout
  resolve(): void
  reject(fault: Fault): void
}

const overloaded = () => new Fault('overloaded', 'Too many bytes of sources are being read at once.')

/**
 * Bounds the bytes of sources in memory. A reply's size is unknown until it ends, so gates take bytes as they come,
 * and could all wait with half of what they need. To prevent that, one gate of a provider gets an overdraft: it never
 * waits, and only a gate's own limit bounds it. No provider can take every overdraft, or all of the budget.
 */
export class ByteBudget {
  #heldBytes = 0
  #overdrafts = 0
  readonly #waiters = new Set<Waiter>()

  hold(lease: Lease, share: Share, bytes: number): Promise<void> | undefined {
    if (lease.isCancelled) throw overloaded()
    if (this.#take(lease, share, bytes)) return
    if (share.waiters >= MAX_WAITERS_PER_PROVIDER) throw overloaded()
    share.waiters++
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => this.cancel(lease), Math.max(0, lease.startedMs + MAX_WAIT_MS - performance.now()))
      this.#waiters.add({ lease, share, bytes, timer, resolve, reject })
    })
  }

  cancel(lease: Lease): void {
    lease.isCancelled = true
    this.#wake()
  }

  free(lease: Lease, share: Share, bytes: number): void {
    if (lease.ended) return
    this.#add(lease, share, -bytes)
    this.#wake()
  }

  end(lease: Lease): void {
    if (lease.ended) return
    for (const [share, bytes] of lease.byShare) this.#add(lease, share, -bytes)
    if (lease.overdraft) {
      lease.overdraft.hasOverdraft = false
      this.#overdrafts--
    }
    lease.ended = true
    this.cancel(lease)
  }

  #take(lease: Lease, share: Share, bytes: number): boolean {
    if (!lease.overdraft && !this.#fits(lease, share, bytes)) {
      if (share.hasOverdraft || this.#overdrafts >= MAX_OVERDRAFTS) return false
      this.#grantOverdraft(lease, share)
    }
    this.#add(lease, share, bytes)
    return true
  }

  #fits(lease: Lease, share: Share, bytes: number): boolean {
    const ofProvider = share.heldBytes + bytes
    if (lease.heldBytes + bytes <= SMALL_READ_BYTES) return ofProvider <= PROVIDER_BYTES + SMALL_READ_HEADROOM_BYTES
    return ofProvider <= RESERVED_BYTES || (ofProvider <= PROVIDER_BYTES && this.#heldBytes + bytes <= TOTAL_BYTES)
  }

  /** From here on the lease is outside the shared counts. */
  #grantOverdraft(lease: Lease, share: Share): void {
    for (const [held, bytes] of lease.byShare) this.#add(lease, held, -bytes)
    lease.overdraft = share
    share.hasOverdraft = true
    this.#overdrafts++
  }

  #add(lease: Lease, share: Share, bytes: number): void {
    if (lease.overdraft) return
    lease.byShare.set(share, (lease.byShare.get(share) ?? 0) + bytes)
    lease.heldBytes += bytes
    share.heldBytes += bytes
    this.#heldBytes += bytes
  }

  #wake(): void {
    for (const waiter of this.#waiters) {
      const { lease, share, bytes } = waiter
      if (lease.isCancelled) waiter.reject(overloaded())
      else if (this.#take(lease, share, bytes)) waiter.resolve()
      else continue
      clearTimeout(waiter.timer)
      share.waiters--
      this.#waiters.delete(waiter)
    }
  }
}
