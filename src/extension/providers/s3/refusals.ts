// S3 is asked with the gateway's credentials, so no refusal of its is about the actor. Only NoSuchKey is a deletion.
import type { Readable } from 'node:stream'
import { failure, outcomes, type ProviderError, unavailable } from '../../driver.js'
import type { Failure } from '../../reader.js'
import { isThrottling, throttled } from '../../throttling/replies.js'
import { type Headers, headerOf } from '../caches.js'

/** The code comes first in an error document. */
const MAX_ERROR_BYTES = 16 * 1024

export const archived = failure('source_unreadable', 'The object is archived. Restore it to read it.')

export const denied = failure(
  'provider_unavailable',
  "S3 denies the gateway's own credentials this key. Allow them s3:GetObject, and s3:ListBucket, without which a missing key is denied too.",
)

/** What concerns one key, and leaves the others of its batch to be read. */
const ofKey = new Map([
  ['404 NoSuchKey', outcomes.missing],
  ['403 InvalidObjectState', archived],
  ['400 KeyTooLongError', failure('source_unreadable', 'The key is longer than S3 allows.')],
  ['403 AccessDenied', denied],
])

const KEYS = 'Correct "accessKeyId" and "secretAccessKey", or the AWS_ variables.'

const ofBucket: [code: RegExp, detail: string, fix: string][] = [
  [/^NoSuchBucket$/, 'The bucket does not exist.', 'Correct "bucket", or "endpoint".'],
  [
    /^(InvalidAccessKeyId|SignatureDoesNotMatch|InvalidSecurity)$/,
    "S3 does not accept the gateway's own credentials.",
    KEYS,
  ],
  [
    /^(ExpiredToken|InvalidToken|TokenRefreshRequired)$/,
    "The gateway's own session token for S3 has expired, or is not valid.",
    'Start the gateway with a new one.',
  ],
  [/^RequestTimeTooSkewed$/, "The gateway's clock is too far from S3's.", 'Set the clock.'],
  [/^KMS\./, "S3 can't use the KMS key of this object.", 'Enable the key, and allow the gateway kms:Decrypt.'],
]

const THROTTLED = /^(SlowDown|Throttling|RequestLimitExceeded|TooManyRequests|KMS\.Throttling)/
const WRONG_REGION = /^(AuthorizationHeaderMalformed|IllegalLocationConstraintException|InvalidRegion)$/

/** Empty if the body is no error document of S3's, such as a proxy's page. */
export async function errorCodeIn(body: Readable): Promise<string> {
  let text = ''
  for await (const chunk of body) {
    text += chunk.toString('latin1')
    if (text.length > MAX_ERROR_BYTES) break
  }
  return /<Error[\s>].*?<Code>([\w.]{1,64})<\/Code>/s.exec(text.slice(0, MAX_ERROR_BYTES))?.[1] ?? ''
}

function elsewhere(headers: Headers): ProviderError {
  const region = /^[a-z0-9-]{1,32}$/.exec(headerOf(headers, 'x-amz-bucket-region'))?.[0]
  const fix = region ? `Set "region" to ${region}.` : 'Correct "region", or "endpoint".'
  return unavailable('The bucket is in another region, or at another endpoint.', fix)
}

/** Answers for one key, and throws for what would fail any key. */
export function refusalOf(status: number, code: string, headers: Headers): Failure {
  if (THROTTLED.test(code) || isThrottling(status, headers)) throw throttled(headers)
  const refusal = ofKey.get(`${status} ${code}`)
  if (refusal) return refusal
  if ([301, 302, 307, 308].includes(status) || WRONG_REGION.test(code)) throw elsewhere(headers)
  const [, detail, fix] = ofBucket.find(([pattern]) => pattern.test(code)) ?? []
  if (detail) throw unavailable(detail, fix)
  const unknownFix = code ? `Look up its error code, ${code}.` : 'Check that "endpoint" is that of an S3 API.'
  throw unavailable(`S3 answered with status ${status}.`, unknownFix)
}
