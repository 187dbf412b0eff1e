import { limits } from '../protocol/limits.js'
import { type Call, unrecordedDenial } from '../runmgr/call.js'
import type { Services } from './services.js'
import { Turnstile } from './turnstile.js'

const MAX_REQUESTS = 2048
/** Room for urgent requests alone, so that a revocation or a `finish` gets through an overload. */
const RESERVED_REQUESTS = 128
const MAX_BODY_BYTES = 2 * limits.maxRequestBytes
/** Small bodies are bounded by the number of requests, and must not be starved by large ones. */
const FREE_BODY_BYTES = 16 * 1024
const MAX_UNSENT_BYTES = 2 * limits.maxGateBytes

/** Bounds the work in flight. What does not fit is refused, at once or after a short wait. */
export class Admission {
  #requests = 0
  #bodyBytes = 0
  #unsentBytes = 0
  readonly #turnstile: Turnstile

  constructor({ runtime, events }: Services) {
    this.#turnstile = new Turnstile(runtime.deadlineMs / 2)
    events.on('connection', () => this.#turnstile.noteConnection())
  }

  async enter(call: Call, isUrgent: boolean): Promise<void> {
    if (this.#requests >= MAX_REQUESTS + (isUrgent ? RESERVED_REQUESTS : 0)) throw overloaded(call, 'requests')
    this.#requests++
    call.cleanups.push(() => {
      this.#requests--
      this.#turnstile.leave(call)
    })
    if (!isUrgent && !(await this.#turnstile.pass(call))) throw overloaded(call, 'requests')
  }

  /** Returns a function to call with each further part of the request's body. */
  meter(call: Call): (bytes: number) => void {
    let [received, held] = [0, 0]
    call.cleanups.push(() => {
      this.#bodyBytes -= held
    })
    return (bytes) => {
      received += bytes
      if (received <= FREE_BODY_BYTES) return
      if (this.#bodyBytes + received - held > MAX_BODY_BYTES) throw overloaded(call, 'large request bodies')
      this.#bodyBytes += received - held
      held = received
    }
  }

  /** Counts a large reply until the returned function is called. */
  holdReply(call: Call, bytes: number): () => void {
    if (call.deadline.closed || this.#unsentBytes + bytes > MAX_UNSENT_BYTES) throw overloaded(call, 'large replies')
    this.#unsentBytes += bytes
    return () => {
      this.#unsentBytes -= bytes
    }
  }
}

const overloaded = (call: Call, what: string) =>
  unrecordedDenial(call, { code: 'overloaded', detail: `The gateway has too many ${what} in flight.` })
