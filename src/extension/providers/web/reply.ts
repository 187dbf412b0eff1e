import { setTimeout as sleep } from 'node:timers/promises'
import type { Dispatcher } from 'undici'
import { limits } from '../../../protocol/limits.js'
import type { EntryOf } from '../../config.js'
import { failure, sourceTooLarge } from '../../driver.js'
import type { Failure } from '../../reader.js'
import { headerOf } from '../caches.js'
import { Body, isHtml } from './body.js'
import { refuseCopy } from './freshness.js'
import { type Redirect, redirectOf, refreshOf } from './redirects.js'
import { reasonFor, refuseChallenge, signInRefusal } from './refusals.js'
import { isSignInAddress, isSignInPage, leadsToSignIn } from './sign-in.js'

/** A refusal whose body stalls is judged by what has arrived. */
const REFUSAL_BODY_TIMEOUT_MS = 1000

const partial = failure('provider_unavailable', 'The site answered with only a part of the source.')
const refusedInWords = failure('source_forbidden', `The page holds a text that the provider's "refusalTexts" lists.`)

export interface Asked {
  /** The source's own address, and the one that redirects have led to. */
  first: URL
  url: URL
  content: boolean
  waitedMs: number
  /** A redirect has left the site, so the request had no token and named no actor. */
  isAnonymous: boolean
}

/** A reply that is the source. Its body can't be read if it is a failure, but the actor has the right all the same. */
export interface Page {
  body: Body | Failure
  contentType: string
}

function isPartial(contentRange: string): boolean {
  const [, first, last, size] = /^bytes (\d+)-(\d+)\/(\d+|\*)/i.exec(contentRange) ?? []
  return first !== undefined && (Number(first) > 0 || Number(last) + 1 !== Number(size))
}

async function wordsOf(body: Body | Failure): Promise<string> {
  if ('ok' in body) return ''
  await Promise.race([body.readStart().catch(() => {}), sleep(REFUSAL_BODY_TIMEOUT_MS, undefined, { ref: false })])
  return body.start
}

/** Says what one reply is: the source, a pointer to it, or a refusal, which may come with status 200. */
export async function interpret(
  { statusCode: status, headers, body: stream }: Dispatcher.ResponseData,
  { first, url, content, waitedMs, isAnonymous }: Asked,
  entry: EntryOf<'web'>,
): Promise<Page | Redirect | Failure> {
  const notFromSite = refuseChallenge(headers) ?? refuseCopy(headers, waitedMs, entry, isAnonymous)
  const early = notFromSite ?? redirectOf(status, headers, url)
  if (early) return early
  const body = Body.of(stream, headerOf(headers, 'content-encoding'))
  if (status !== 200 && status !== 203) return reasonFor({ status, headers, text: () => wordsOf(body) }, entry)
  if (content && isPartial(headerOf(headers, 'content-range'))) return partial
  if (content && Number(headers['content-length']) > limits.maxSourceBytes) return sourceTooLarge

  const contentType = headerOf(headers, 'content-type')
  // A reply without a type may be a stream, which a check of the right alone must not wait for.
  const isMarkup = isHtml(contentType) && (content || contentType !== '')
  if ('ok' in body || !(isMarkup || entry.refusalTexts?.length)) return { body, contentType }
  await body.readStart()
  const { start } = body
  if (entry.refusalTexts?.some((text) => start.includes(Buffer.from(text).toString('latin1')))) return refusedInWords
  if (!isMarkup) return { body, contentType }
  if (isSignInPage(start) && !isSignInAddress(first)) return signInRefusal(entry)
  const refresh = refreshOf(headers, start, url)
  // Without a selector the source is the file's own bytes, whatever a browser would do with them.
  const isFollowed = refresh?.target && (entry.selector || leadsToSignIn(url, refresh.target))
  return isFollowed ? refresh : { body, contentType }
}
