import type { EntryOf } from '../../config.js'
import { failure } from '../../driver.js'
import type { Failure } from '../../reader.js'
import { ageOfCopy, type Headers, headerOf } from '../caches.js'

const MAX_CLOCK_SKEW_SECONDS = 300

const WAY_OUT = 'Point "url" past the cache, or set "maxAgeSeconds".'
const tooOld = failure('provider_unavailable', `A cache answered with a copy that may be out of date. ${WAY_OUT}`)
const datedLongAgo = failure(
  'provider_unavailable',
  `The reply's Date is long past: it is a cache's copy, or a clock is wrong. ${WAY_OUT}`,
)
const sharedCopy = failure(
  'provider_unavailable',
  'A cache answered with a copy that may have been made for another actor. Have the site name "actorHeader" in Vary, or with "credentials" Authorization.',
)

/** Refuses a cache's copy, whatever its status: an old 404 is no deletion, as an old 200 is no right. */
export function refuseCopy(
  headers: Headers,
  waitedMs: number,
  entry: EntryOf<'web'>,
  isAnonymous: boolean,
): Failure | undefined {
  const { maxAgeSeconds = 0, actorHeader, credentials } = entry
  const maxAge = maxAgeSeconds === 'any' ? Number.POSITIVE_INFINITY : maxAgeSeconds
  const age = ageOfCopy(headers, waitedMs)
  if (age !== undefined && age > maxAge) return tooOld
  const apparentAge = (Date.now() - Date.parse(headerOf(headers, 'date'))) / 1000
  if (apparentAge > maxAge + MAX_CLOCK_SKEW_SECONDS) return datedLongAgo
  if (isAnonymous || !(age !== undefined || apparentAge > MAX_CLOCK_SKEW_SECONDS)) return undefined
  const varies = headerOf(headers, 'vary')
    .toLowerCase()
    .split(/[\s,]+/)
  const identifying = [actorHeader?.toLowerCase(), credentials && 'authorization']
  return identifying.every((name) => !name || varies.includes(name)) ? undefined : sharedCopy
}
