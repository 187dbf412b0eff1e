import type { EntryOf } from '../../config.js'
import { tokenRefused } from '../../credentials/tokens.js'
import { type DriverContext, type ProviderDriver, ProviderError, unavailable } from '../../driver.js'
import type { Operation } from '../../reading/tracing.js'
import { isThrottling, throttled } from '../../throttling/replies.js'
import { ageOfCopy, type Headers, NO_CACHE } from '../caches.js'
import { bearerOf, credentialHeaders, poolFor, refusedWith } from '../outbound.js'
import { readJson, readRecheckBody } from './body.js'
import { Exchange } from './exchange.js'

const unsupported = (operation: Operation) =>
  new ProviderError('provider_unsupported', `This provider has no ${operation}.`, `Serve POST /${operation}.`)

const cached = () =>
  unavailable(
    'A cache answered in place of the provider.',
    'Turn off caching for POST /recheck, or point its url past the cache.',
  )

function refusalOf(
  operation: Operation,
  status: number,
  headers: Headers,
  waitedMs: number,
): ProviderError | undefined {
  // Search results are only hints, so an old one does no harm.
  if (operation === 'recheck' && ageOfCopy(headers, waitedMs) !== undefined) return cached()
  if (status === 200) return undefined
  if (status === 501) return unsupported(operation)
  return isThrottling(status, headers) ? throttled(headers) : refusedWith(status)
}

export function openHttp(entry: EntryOf<'http'>): ProviderDriver {
  const url = new URL(entry.url)
  const pool = poolFor(url)
  const basePath = url.pathname.replace(/\/+$/, '')
  const fixed = {
    ...NO_CACHE,
    ...credentialHeaders(entry),
    'content-type': 'application/json',
    accept: 'application/json',
  }

  function post(operation: Operation, request: object, context: DriverContext): Exchange {
    const { signal, traceHeaders, token } = context
    const startedMs = performance.now()
    const exchange = new Exchange(signal, (status, headers) =>
      token && status === 401 ? tokenRefused() : refusalOf(operation, status, headers, performance.now() - startedMs),
    )
    const headers = Object.assign({}, fixed, traceHeaders, token && bearerOf(context))
    const path = `${basePath}/${operation}${url.search}`
    pool.dispatch({ method: 'POST', path, headers, body: JSON.stringify(request) }, exchange)
    return exchange
  }

  return {
    recheck: (request, context) => readRecheckBody(post('recheck', request, context), request.sources, context),
    resolve: (request, context) => readJson(post('resolve', request, context), context),
    close: () => pool.destroy(),
  }
}
