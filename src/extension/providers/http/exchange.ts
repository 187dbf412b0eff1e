import type { Dispatcher } from 'undici'
import type { Headers } from '../caches.js'
import { errorOf, whenHungUp } from '../outbound.js'

const MAX_UNREAD_BYTES = 128 * 1024
const ABANDONED = new Error('The reply is of no more use.')

/**
 * One request, and the body of its reply. This is on the path of every gate, where undici's own `request`, with its
 * stream, costs about as much as parsing the reply.
 */
export class Exchange implements Dispatcher.DispatchHandler {
  #controller: Dispatcher.DispatchController | undefined
  #unread: Buffer[] = []
  #unreadBytes = 0
  #end: 'complete' | Error | undefined
  #wake: (() => void) | undefined
  readonly #stopListening: () => void

  /** `refusalOf` gives the error for a reply whose body must not be read. */
  constructor(
    signal: AbortSignal,
    private readonly refusalOf: (status: number, headers: Headers) => Error | undefined,
  ) {
    this.#stopListening = whenHungUp(signal, () => this.#fail(ABANDONED))
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller
    if (this.#end) controller.abort(ABANDONED)
  }

  onResponseStart(_: unknown, status: number, headers: Headers): void {
    const refusal = status < 200 ? undefined : this.refusalOf(status, headers)
    if (refusal) this.#fail(refusal)
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#unread.push(chunk)
    this.#unreadBytes += chunk.length
    if (this.#unreadBytes > MAX_UNREAD_BYTES) controller.pause()
    this.#wake?.()
  }

  onResponseEnd(): void {
    this.#end ??= 'complete'
    this.#wake?.()
  }

  onResponseError(_: unknown, error: Error): void {
    this.#fail(error)
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    try {
      for (;;) {
        if (this.#end instanceof Error) throw errorOf(this.#end)
        const chunk = this.#unread.shift()
        if (chunk) {
          this.#unreadBytes -= chunk.length
          yield chunk
        } else if (this.#end) return
        else await this.#more()
      }
    } finally {
      this.#stopListening()
      this.#fail(ABANDONED)
    }
  }

  #more(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve
      this.#controller?.resume()
    })
  }

  #fail(error: Error): void {
    if (this.#end) return
    this.#end = error
    this.#unread = []
    this.#controller?.abort(error)
    this.#wake?.()
  }
}
