import { EventEmitter } from 'node:events'
import type { Readable } from 'node:stream'
import type { Dispatcher, Pool } from 'undici'
import { openHttpPool } from '../../network/proxy/pool.js'
import { proxyErrorIn } from '../../network/proxy/tunnel.js'
import { limits } from '../../protocol/limits.js'
import { yieldIfDue } from '../../runtime/yield.js'
import { type DriverContext, errorCode, ProviderError, unavailable } from '../driver.js'

const MAX_DRAINED_BYTES = 256 * 1024
const DRAIN_TIMEOUT_MS = 1000

interface Credentials {
  token?: string | undefined
  headers?: Record<string, string> | undefined
}

export function credentialHeaders({ token, headers = {} }: Credentials): Record<string, string> {
  const named = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])
  return { ...Object.fromEntries(named), ...(token && { authorization: `Bearer ${token}` }) }
}

/** The header for the token of a request's actor, if it has one. */
export const bearerOf = ({ token }: DriverContext): Record<string, string> => credentialHeaders({ token })

/** Keeps connections open, and follows no redirect. Each request's signal bounds all but the connecting. */
export const poolFor = (url: URL): Pool => openHttpPool(url, limits.maxDeadlineMs)

/**
 * Calls `hangUp` within a few turns of an abort, until the returned function is called. When hundreds of deadlines fire
 * together, their denials must not wait for as many connections to close.
 */
export function whenHungUp(signal: AbortSignal, hangUp: () => void): () => void {
  const follow = async () => {
    await yieldIfDue()
    hangUp()
  }
  signal.addEventListener('abort', follow)
  return () => signal.removeEventListener('abort', follow)
}

/** Gives `task` a signal for undici that follows `signal` in that way. */
export async function withHangUp<Result>(signal: AbortSignal, task: (hangUp: EventEmitter) => Promise<Result>) {
  const hangUp = new EventEmitter().setMaxListeners(0)
  const stop = whenHungUp(signal, () => Object.assign(hangUp, { aborted: true, reason: signal.reason }).emit('abort'))
  try {
    return await task(hangUp)
  } catch (error) {
    throw errorOf(error)
  } finally {
    stop()
  }
}

/** Drops a body that may never end. */
export const discard = (body: Readable): void => void body.on('error', () => {}).destroy()

/** As `discard`, but a short body is read to its end, which keeps the connection for the next request. */
export function release({ body, headers }: Dispatcher.ResponseData): void {
  const isShort = Number(headers['content-length']) <= MAX_DRAINED_BYTES
  if (isShort && !body.readableDidRead && !body.destroyed) {
    const timer = setTimeout(discard, DRAIN_TIMEOUT_MS, body).unref()
    void body.dump({ limit: MAX_DRAINED_BYTES }).then(() => clearTimeout(timer))
  } else discard(body)
}

export function proxyError(error: unknown): ProviderError | undefined {
  const cause = proxyErrorIn(error)
  return cause && unavailable(cause.message, 'Let the proxy CONNECT to its host and port, or add the host to NO_PROXY.')
}

export function errorOf(error: unknown): ProviderError {
  const known = error instanceof ProviderError ? error : proxyError(error)
  if (known) return known
  const code = String(errorCode(error))
  const cause = /^[A-Z_]{3,40}$/.test(code) ? ` (${code})` : ''
  return unavailable(`The connection to the provider failed${cause}.`, 'Start it, or correct its url.')
}

export const refusedWith = (status: number): ProviderError =>
  unavailable(
    `The provider answered with status ${status}.`,
    status === 401 || status === 403 ? 'Correct its token.' : "Check its url, and the provider's own log.",
  )
