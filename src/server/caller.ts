import type { HttpBindings } from '@hono/node-server'
import type { Context } from 'hono'
import type { Caller } from '../runtime/deadline.js'

/** The same object for all requests that came over one connection. */
export const connectionOf = (http: Context): object => (http.env as Partial<HttpBindings>)?.incoming?.socket ?? http

/** Tells when a request's caller has left. On a socket the response knows, and is far cheaper to ask than a signal. */
export function callerOf({ env, req }: Context): Caller {
  const outgoing = (env as Partial<HttpBindings> | undefined)?.outgoing
  if (!outgoing) return req.raw.signal
  return new SocketCaller(outgoing)
}

class SocketCaller implements Caller {
  constructor(private readonly outgoing: HttpBindings['outgoing']) {}

  get aborted(): boolean {
    return this.outgoing.destroyed && !this.outgoing.writableFinished
  }

  addEventListener(_: 'abort', listener: () => void): void {
    this.outgoing.on('close', listener)
  }

  removeEventListener(_: 'abort', listener: () => void): void {
    this.outgoing.off('close', listener)
  }
}
