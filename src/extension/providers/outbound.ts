import type { Readable } from 'node:stream'
import { Pool } from 'undici'
import { limits } from '../../protocol/limits.js'
import { errorCode, Fault, unavailable } from '../origin.js'

interface Credentials {
  token?: string | undefined
  headers?: Record<string, string> | undefined
}

export function credentialHeaders({ token, headers = {} }: Credentials): Record<string, string> {
  const named = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])
  return { ...Object.fromEntries(named), ...(token && { authorization: `Bearer ${token}` }) }
}

/** Keeps connections open, and follows no redirect. Each request's signal bounds all but the connecting. */
export const poolFor = (url: URL): Pool =>
  new Pool(url.origin, { connectTimeout: limits.maxDeadlineMs, headersTimeout: 0, bodyTimeout: 0 })

/** Drops a body that may never end. */
export const discard = (body: Readable): void => void body.on('error', () => {}).destroy()

export function unreachable(error: unknown): never {
  if (error instanceof Fault) throw error
  const code = String(errorCode(error))
  const cause = /^[A-Z_]{3,40}$/.test(code) ? ` (${code})` : ''
  throw unavailable(`The connection to the provider failed${cause}.`, 'Start it, or correct its url.')
}

export const refusedWith = (status: number): Fault =>
  unavailable(
    `The provider answered with status ${status}.`,
    status === 401 || status === 403 ? 'Correct its token.' : "Check its url, and the provider's own log.",
  )
