import QuickLru from 'quick-lru'
import { sha256 } from '../protocol/digest.js'
import { Problem } from '../protocol/errors.js'
import { limits } from '../protocol/limits.js'
import type { Principal } from '../runmgr/admin/keys.js'
import { type RequestContext, unrecordedDenial } from '../runmgr/request/context.js'
import { ByteSemaphore, Lease } from '../runtime/byte-semaphore.js'
import { LoadShedder } from '../runtime/load-shedder.js'
import { authenticate } from './access.js'
import type { Services } from './services.js'

const MAX_KEY_CHECKS = 256

/** Applies the limits of `src/runtime` to requests. What does not fit is `overloaded`, at once or after a short wait. */
export class Admission {
  readonly #bodies = new ByteSemaphore(1.5 * limits.maxRequestBytes, 16 * 1024)
  readonly #replies = new ByteSemaphore(2 * limits.maxGateBytes, 0)
  readonly #shedder: LoadShedder
  /** The connections whose keys are being looked up. */
  readonly #checking = new Set<unknown>()
  #keyChecks = 0
  /** By the hash of the header. It lets work begin, and never stands in for the look-up. */
  readonly #lastKnown = new QuickLru<string, Principal>({ maxSize: 1000 })

  constructor(private readonly services: Services) {
    this.#shedder = new LoadShedder(services.runtime.deadlineMs / 2)
    services.events.on('connection', () => this.#shedder.noteConnection())
  }

  /**
   * Comes before the queue, so that a caller without a key takes no place in it. Past `MAX_KEY_CHECKS` at once, each
   * connection gets only one, so that those which pipeline requests are refused and no others.
   */
  async authenticate(context: RequestContext, connection: unknown, authorization?: string): Promise<Principal> {
    const isFirst = !this.#checking.has(connection)
    if (!isFirst && this.#keyChecks >= MAX_KEY_CHECKS) throw overloaded(context, 'requests')
    this.#checking.add(connection)
    this.#keyChecks++
    try {
      return await authenticate(this.services, authorization)
    } finally {
      this.#keyChecks--
      if (isFirst) this.#checking.delete(connection)
    }
  }

  /**
   * As `authenticate`, but a key that was good last time does not wait for its look-up, which saves a round trip to the
   * store. Nothing is written or answered before `context.keyCheck` has passed.
   */
  async authenticateAhead(context: RequestContext, connection: unknown, authorization = ''): Promise<Principal> {
    const hash = sha256(authorization)
    const known = this.#lastKnown.get(hash)
    const checking = this.authenticate(context, connection, authorization)
    checking.then(
      (principal) => this.#lastKnown.set(hash, principal),
      () => this.#lastKnown.delete(hash),
    )
    if (!known) return checking
    context.keyCheck = checking.then(({ id }) => {
      if (id !== known.id) throw new Problem('unauthenticated', 'The key has been replaced. Send the request again.')
    })
    context.keyCheck.catch(() => {})
    return known
  }

  async enter(context: RequestContext, isUrgent: boolean): Promise<void> {
    context.cleanups.push(() => this.#shedder.leave(context))
    if (!(await this.#shedder.pass(context, isUrgent))) throw overloaded(context, 'requests')
  }

  /** Returns a function to call with the size of each further part of the request's body. */
  meter(context: RequestContext): (bytes: number) => void {
    const lease = new Lease(this.#bodies)
    context.cleanups.push(lease.release)
    return (bytes) => {
      if (!lease.tryHold(bytes)) throw overloaded(context, 'large request bodies')
    }
  }

  /** Counts a large reply until the returned function is called. */
  holdReply(context: RequestContext, bytes: number): () => void {
    const lease = new Lease(this.#replies)
    if (context.deadline.closed || !lease.tryHold(bytes)) throw overloaded(context, 'large replies')
    return lease.release
  }
}

const overloaded = (context: RequestContext, what: string) =>
  unrecordedDenial(context, { code: 'overloaded', detail: `The gateway has too many ${what} in flight.` })
