import type { EventEmitter } from 'node:events'
import type { Dispatcher } from 'undici'
import { limits } from '../../../protocol/limits.js'
import type { EntryOf } from '../../config.js'
import {
  type DriverContext,
  errorCode,
  failure,
  type Outcome,
  outcomes,
  type Place,
  type ProviderDriver,
  sourceTooLarge,
  unavailable,
} from '../../driver.js'
import { Collector } from '../../reading/collector.js'
import { ageOfCopy, headerOf, NO_CACHE } from '../caches.js'
import { discard, poolFor, withHangUp } from '../outbound.js'
import { Body, mediaTypeOf } from '../web/body.js'
import { bucketOf } from './bucket.js'
import { isPlainKey } from './config.js'
import { archived, denied, errorCodeIn, refusalOf } from './refusals.js'

const OBJECTS_AT_ONCE = 32

const FIXED_HEADERS = { 'user-agent': 'source-recheck', 'accept-encoding': 'identity', ...NO_CACHE }
/** In place of HEAD, whose 404 has no body to tell a missing key from a missing bucket. */
const FIRST_BYTE = { range: 'bytes=0-0' }

const notAsEncoded = failure('source_unreadable', 'The object is not compressed as its Content-Encoding says.')

const unsigned = failure(
  'provider_unavailable',
  'S3 denies this key, and the gateway has no credentials. Set "accessKeyId" and "secretAccessKey", or the AWS_ variables.',
)

const cached = () => unavailable('A cache answered in place of S3.', 'Point "endpoint" past the cache.')

/** Keys are never decoded, but an escape of a plain character may be by a server on the way, or by a policy. */
const hasNeedlessEscape = (id: string): boolean =>
  (id.match(/%[0-7][0-9a-f]/gi) ?? []).some((escaped) => /[\w.~/\\-]/.test(decodeURIComponent(escaped)))

/** S3 sends the encoding that the uploader named. With one that is no known compression, the bytes are as stored. */
function bodyOf({ body, headers }: Dispatcher.ResponseData) {
  // Some servers keep `aws-chunked`, which described the upload alone.
  const decoded = Body.of(body, headerOf(headers, 'content-encoding').replace(/aws-chunked/gi, ''))
  return 'ok' in decoded ? Body.of(body, '') : decoded
}

async function readObject(id: string, response: Dispatcher.ResponseData, context: DriverContext): Promise<Outcome> {
  const { headers } = response
  if (Number(headers['content-length']) > limits.maxSourceBytes) return sourceTooLarge
  const [body, collector] = [bodyOf(response), new Collector(context)]
  const contentType = headerOf(headers, 'content-type')
  try {
    const refusal = 'ok' in body ? body : (context.admit(0) ?? (await body.collect(collector)))
    return refusal ?? (await collector.digest({ id, mediaType: mediaTypeOf(contentType), contentType }))
  } catch (error) {
    collector.discard()
    // Without a length, a connection that broke would look the same.
    if (headers['content-length'] && /^(Z_(DATA|BUF)_ERROR|ERR__ERROR_FORMAT)/.test(String(errorCode(error))))
      return notAsEncoded
    throw error
  }
}

export function openS3(entry: EntryOf<'s3'>, { name }: Place): ProviderDriver {
  const bucket = bucketOf(entry, name)
  const pool = poolFor(bucket.origin)

  async function read(id: string, content: boolean, signal: EventEmitter, context: DriverContext): Promise<Outcome> {
    const path = bucket.pathOf(id)
    const sent = { ...FIXED_HEADERS, ...context.traceHeaders, ...(!content && FIRST_BYTE), ...bucket.sign(path) }
    const startedMs = performance.now()
    const response = await pool.request({ method: 'GET', path, headers: sent, signal })
    const { statusCode: status, headers, body } = response
    try {
      if (ageOfCopy(headers, performance.now() - startedMs) !== undefined) throw cached()
      if (status === 200) return content ? await readObject(id, response, context) : outcomes.ok
      // Reads the one byte of a 206 too, which keeps the connection open.
      const code = await errorCodeIn(body)
      // An empty object has no first byte.
      if (!content && (status === 206 || (status === 416 && code === 'InvalidRange'))) return outcomes.ok
      const refusal = refusalOf(status, code, headers)
      if (refusal === denied && !bucket.hasCredentials) return unsigned
      return refusal === archived && !content ? outcomes.ok : refusal
    } finally {
      discard(body)
    }
  }

  return {
    sourcesAtOnce: OBJECTS_AT_ONCE,
    isCanonical: (id) => isPlainKey(id) && !hasNeedlessEscape(id),
    recheck: ({ sources }, context) =>
      Promise.all(
        sources.map(({ id, content }) =>
          isPlainKey(id)
            ? withHangUp(context.signal, (signal) => read(id, content, signal, context))
            : outcomes.forbidden,
        ),
      ),
    close: () => pool.destroy(),
  }
}
