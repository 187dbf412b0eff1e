export type Headers = Record<string, string | string[] | undefined>

/** A header that came more than once is one list. */
export const headerOf = (headers: Headers, name: string): string => String(headers[name] ?? '')

/** Asks every cache on the way to go to the origin. Many CDNs ignore it, so replies are checked too. */
export const NO_CACHE = { 'cache-control': 'no-cache, no-store', pragma: 'no-cache' }

/** Where CDNs and proxies say what they did. A site's own page cache is left out: the site empties it on an edit. */
const VENDOR_HEADERS = [
  'x-cache',
  'x-cache-status',
  'x-proxy-cache',
  'x-fastcgi-cache',
  'cf-cache-status',
  'x-vercel-cache',
  'akamai-cache-status',
  'cdn-cache',
]

const CACHE_HEADERS = ['age', 'cache-status', 'warning', ...VENDOR_HEADERS]

function isMarkedAsCopy(headers: Headers): boolean {
  // RFC 9211. A cache that asked the origin, and got an error, has served what it had.
  const status = headerOf(headers, 'cache-status').replace(/"(?:[^"\\]|\\.)*"/g, '')
  if (/;\s*(hit(=\?1)?\s*([;,]|$)|fwd-status=5)/i.test(status)) return true
  // RFC 7234: stale, revalidation failed, disconnected, heuristic expiration.
  if (/(^|,)\s*11[0-3]\s/.test(headerOf(headers, 'warning'))) return true
  // A "refresh hit" is a copy that the origin has just confirmed.
  return VENDOR_HEADERS.some((name) => /(?<!refresh.?)hit|stale|updating|refresh_fail/i.test(headerOf(headers, name)))
}

/**
 * The age in seconds of a reply that a cache gave without asking the origin: infinite if it is not told, and
 * `undefined` if the reply shows no sign of that. `Age` includes the time that the cache waited for the origin (RFC
 * 9111, 4.2.3), so an age within `waitedMs` is no such sign.
 */
export function ageOfCopy(headers: Headers, waitedMs: number): number | undefined {
  if (!CACHE_HEADERS.some((name) => name in headers)) return undefined
  const ages = headerOf(headers, 'age').split(',')
  if (!ages.every((age) => /^\s*\d+\s*$/.test(age)))
    return headers.age || isMarkedAsCopy(headers) ? Number.POSITIVE_INFINITY : undefined
  const age = Math.max(...ages.map(Number))
  // Ages are rounded down, so a copy is always somewhat older than it says.
  return age * 1000 > waitedMs || isMarkedAsCopy(headers) ? Math.max(age, 1) : undefined
}
