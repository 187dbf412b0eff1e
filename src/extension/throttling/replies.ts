// How an origin says over HTTP that it is throttling, and for how long.
import { ProviderError } from '../driver.js'
import { type Headers, headerOf } from '../providers/caches.js'

const MAX_PAUSE_MS = 60_000
/** A reset above these is a moment since 1970, in seconds or in milliseconds, and not a number of seconds to wait. */
const EPOCH_SECONDS = 1e9
const EPOCH_MS = 1e12

/** The names of the headers that count a limit which has run out. */
const exhaustedLimits = (headers: Headers): string[] =>
  Object.keys(headers).filter(
    (name) => /^(x-)?rate-?limit-remaining/.test(name) && Number.parseFloat(headerOf(headers, name)) === 0,
  )

/** The items of the IETF draft's `RateLimit` header that have run out. */
function exhaustedItems(headers: Headers): string[] {
  const value = headerOf(headers, 'ratelimit')
  // Earlier drafts list the fields of one limit, and later ones list limits.
  return /\bremaining=0\b/.test(value) ? [value] : value.split(',').filter((item) => /\br=0\b/.test(item))
}

/** By status and headers alone. An origin that says it only in the body is its driver's to tell. */
export function isThrottling(status: number, headers: Headers): boolean {
  if (status === 429 || (status >= 400 && headers['retry-after'])) return true
  return status === 403 && exhaustedLimits(headers).length + exhaustedItems(headers).length > 0
}

function waitMs(value: string, nowMs: number): number {
  if (!/^\s*\d+(\.\d+)?\s*$/.test(value)) return /\d:\d\d/.test(value) ? Date.parse(value) - nowMs || 0 : 0
  const number = Number(value)
  return number > EPOCH_MS ? number - nowMs : number * 1000 - (number > EPOCH_SECONDS ? nowMs : 0)
}

function askedMs(headers: Headers): number {
  // A moment is measured against the origin's own clock.
  const nowMs = Date.parse(headerOf(headers, 'date')) || Date.now()
  const resets = [
    ...exhaustedLimits(headers).map((name) => headerOf(headers, name.replace('remaining', 'reset'))),
    ...exhaustedItems(headers).map((item) => /\b(?:t|reset)=(\d+)/.exec(item)?.[1] ?? ''),
  ]
  return Math.max(0, ...[headers['retry-after'] ?? resets].flat().map((value) => waitMs(value, nowMs)))
}

export const throttledFor = (pauseMs: number): ProviderError =>
  new ProviderError(
    'provider_unavailable',
    'The origin has a rate limit, and the gateway is over it.',
    'Wait, raise its quota, or set "maxConcurrent".',
    Math.min(pauseMs, MAX_PAUSE_MS),
  )

/** What a driver throws when its origin throttles. The origin is then left alone for as long as the headers ask. */
export const throttled = (headers: Headers): ProviderError => throttledFor(askedMs(headers))
