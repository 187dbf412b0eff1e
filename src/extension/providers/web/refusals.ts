import type { EntryOf } from '../../config.js'
import { tokenRefused } from '../../credentials/tokens.js'
import { failure, failureOf, outcomes } from '../../driver.js'
import type { Failure } from '../../reader.js'
import { isThrottling, throttled } from '../../throttling/replies.js'
import { type Headers, headerOf } from '../caches.js'
import { refusedWith } from '../outbound.js'

const RETRYABLE_4XX = [407, 408, 420, 421, 423, 425]
/** Besides 401, what Laravel, IIS and ArcGIS answer to a session or token that has run out. */
const SIGNED_OUT = [401, 419, 440, 498]

/** GitHub's messages, and the reasons of Google's APIs. Whole phrases, since a real refusal may mention limits too. */
const THROTTLED =
  /(rate|daily) ?limit ?(exceeded|reached)|rate_limit_exceeded|exceeded (a|the|your) (\w+ )?rate limit|(been|being|are) rate.limited|abuse detection|quota ?exceeded|too many requests/i
/** The pages of Cloudflare, DataDome, HUMAN and Imperva. */
const CHALLENGED = /_cf_chl_opt|<title>Just a moment|captcha-delivery\.com|px-captcha|Incapsula incident ID/
const EXPIRED = /expired_?token|(token|session|credentials?|jwt)[ _]?((has|have|is) )?expired|"invalid_token"/i
/**
 * How Microsoft Graph, Google, GitHub and Gitea say that the token allows less than its owner may do. Not OAuth's own
 * `insufficient_scope`, which some frameworks send with every refusal.
 */
const TOO_NARROW =
  /insufficient_claims|ACCESS_TOKEN_SCOPE_INSUFFICIENT|appNotAuthorizedToFile|Resource not accessible by|token does not have at least one of required scope/
/** Google's reasons for refusing an app to all its users. */
const APP_REFUSED = /"(accessNotConfigured|SERVICE_DISABLED|domainPolicy)"/

const challenged = failure(
  'provider_unavailable',
  'The site answered with a challenge for bots. Have its firewall let the gateway through.',
)
const appRefused = failure('provider_unavailable', "The site's API is switched off for this app. Have it enabled.")
const sharedCredentialsRefused = failure(
  'provider_unavailable',
  `The site does not accept the gateway's own credentials. Renew the provider's "token" or "headers".`,
)
const actorsTokenRefused = failureOf(tokenRefused())
const signInAsked = failure('source_forbidden', 'The site asks the actor to sign in.')

const credentialsRefused = ({ credentials }: EntryOf<'web'>): Failure =>
  credentials ? actorsTokenRefused : sharedCredentialsRefused

/** Any header may be a key, except those that are known not to be. */
const hasCredentials = ({ credentials, token, headers = {} }: EntryOf<'web'>): boolean =>
  Boolean(credentials || token) ||
  Object.keys(headers).some((name) => !/^(accept(-.*)?|user-agent|host|referer|from)$/i.test(name))

/**
 * A sign-in page says that the credentials have run out. But if they are the gateway's, and the site is told the actor,
 * it may as well be how the site refuses that actor.
 */
export const signInRefusal = (entry: EntryOf<'web'>): Failure =>
  entry.credentials || (hasCredentials(entry) && !entry.actorHeader) ? credentialsRefused(entry) : signInAsked

/** Firewalls send these headers with any status, 200 too. */
export function refuseChallenge(headers: Headers): Failure | undefined {
  const actions = ['cf-mitigated', 'x-vercel-mitigated', 'x-amzn-waf-action'].map((name) => headerOf(headers, name))
  return /challenge|captcha/i.test(actions.join()) ? challenged : undefined
}

function blamesToken(headers: Headers, words: string): boolean {
  const said = `${headerOf(headers, 'www-authenticate')} ${words}`
  return EXPIRED.test(said) || TOO_NARROW.test(said) || headerOf(headers, 'x-github-sso').startsWith('required')
}

export interface Refusal {
  status: number
  headers: Headers
  /** Reads the start of the body. */
  text(): Promise<string>
}

/** Tells what a site holds against the actor, which is final, from what it holds against the gateway. Throws if it throttles. */
export async function reasonFor({ status, headers, text }: Refusal, entry: EntryOf<'web'>): Promise<Failure> {
  if (status === 404 || status === 410) return outcomes.missing
  if (isThrottling(status, headers)) throw throttled(headers)
  if (status < 400 || status >= 500 || RETRYABLE_4XX.includes(status)) return failureOf(refusedWith(status))
  // RFC 9110, 15.5.2: a 401 refuses the credentials that were sent, and says nothing of the actor's rights.
  if (hasCredentials(entry) && SIGNED_OUT.includes(status)) return credentialsRefused(entry)
  if (status === 400 || status === 403) {
    const words = await text()
    if (THROTTLED.test(words)) throw throttled(headers)
    if (CHALLENGED.test(words)) return challenged
    if (APP_REFUSED.test(words)) return appRefused
    if (hasCredentials(entry) && blamesToken(headers, words)) return credentialsRefused(entry)
  }
  return [401, 403, 451].includes(status) ? outcomes.forbidden : outcomes.unreadable
}
