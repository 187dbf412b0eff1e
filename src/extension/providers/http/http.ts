import type { EntryOf } from '../../config.js'
import { Fault, type Origin, type Work } from '../../origin.js'
import type { Operation } from '../../reading/tracing.js'
import { credentialHeaders, discard, poolFor, refusedWith, unreachable } from '../outbound.js'
import { readJson, readRecheckBody } from './body.js'

export function openHttp(entry: EntryOf<'http'>): Origin {
  const url = new URL(entry.url)
  const pool = poolFor(url)
  const basePath = url.pathname.replace(/\/+$/, '')
  const headers = { ...credentialHeaders(entry), 'content-type': 'application/json', accept: 'application/json' }

  async function post(operation: Operation, request: object, { signal, traceHeaders }: Work) {
    const { statusCode, body } = await pool.request({
      method: 'POST',
      path: `${basePath}/${operation}${url.search}`,
      headers: { ...headers, ...traceHeaders() },
      body: JSON.stringify(request),
      signal,
    })
    if (statusCode === 200) return body
    discard(body)
    if (statusCode !== 501) throw refusedWith(statusCode)
    throw new Fault('provider_unsupported', `This provider has no ${operation}.`, `Serve POST /${operation}.`)
  }

  return {
    recheck: (request, work) =>
      post('recheck', request, work)
        .then((body) => readRecheckBody(body, request.sources, work))
        .catch(unreachable),
    resolve: (request, work) =>
      post('resolve', request, work)
        .then((body) => readJson(body, work))
        .catch(unreachable),
    close: () => pool.destroy(),
  }
}
