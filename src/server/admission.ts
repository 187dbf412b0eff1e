import { limits } from '../protocol/limits.js'
import { type RequestContext, unrecordedDenial } from '../runmgr/request/context.js'
import { LoadShedder } from '../runtime/load-shedder.js'
import type { Services } from './services.js'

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
  readonly #shedder: LoadShedder

  constructor({ runtime, events }: Services) {
    this.#shedder = new LoadShedder(runtime.deadlineMs / 2)
    events.on('connection', () => this.#shedder.noteConnection())
  }

  async enter(context: RequestContext, isUrgent: boolean): Promise<void> {
    if (this.#requests >= MAX_REQUESTS + (isUrgent ? RESERVED_REQUESTS : 0)) throw overloaded(context, 'requests')
    this.#requests++
    context.cleanups.push(() => {
      this.#requests--
      this.#shedder.leave(context)
    })
    if (!isUrgent && !(await this.#shedder.pass(context))) throw overloaded(context, 'requests')
  }

  /** Returns a function to call with each further part of the request's body. */
  meter(context: RequestContext): (bytes: number) => void {
    let [received, held] = [0, 0]
    context.cleanups.push(() => {
      this.#bodyBytes -= held
    })
    return (bytes) => {
      received += bytes
      if (received <= FREE_BODY_BYTES) return
      if (this.#bodyBytes + received - held > MAX_BODY_BYTES) throw overloaded(context, 'large request bodies')
      this.#bodyBytes += received - held
      held = received
    }
  }

  /** Counts a large reply until the returned function is called. */
  holdReply(context: RequestContext, bytes: number): () => void {
    if (context.deadline.closed || this.#unsentBytes + bytes > MAX_UNSENT_BYTES)
      throw overloaded(context, 'large replies')
    this.#unsentBytes += bytes
    return () => {
      this.#unsentBytes -= bytes
    }
  }
}

const overloaded = (context: RequestContext, what: string) =>
  unrecordedDenial(context, { code: 'overloaded', detail: `The gateway has too many ${what} in flight.` })
