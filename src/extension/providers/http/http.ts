import type { EntryOf } from '../../config.js'
import { Fault, type Origin, type Work } from '../../origin.js'
import type { Operation } from '../../reading/tracing.js'
import { credentialHeaders, poolFor, refusedWith } from '../outbound.js'
import { readJson, readRecheckBody } from './body.js'
import { Exchange } from './exchange.js'

const unsupported = (operation: Operation) =>
  new Fault('provider_unsupported', `This provider has no ${operation}.`, `Serve POST /${operation}.`)

export function openHttp(entry: EntryOf<'http'>): Origin {
  const url = new URL(entry.url)
  const pool = poolFor(url)
  const basePath = url.pathname.replace(/\/+$/, '')
  const fixed = { ...credentialHeaders(entry), 'content-type': 'application/json', accept: 'application/json' }

  function post(operation: Operation, request: object, { signal, traceHeaders }: Work): Exchange {
    const exchange = new Exchange(signal, (status) => (status === 501 ? unsupported(operation) : refusedWith(status)))
    const headers = Object.assign({}, fixed, traceHeaders())
    const path = `${basePath}/${operation}${url.search}`
    pool.dispatch({ method: 'POST', path, headers, body: JSON.stringify(request) }, exchange)
    return exchange
  }

  return {
    recheck: (request, work) => readRecheckBody(post('recheck', request, work), request.sources, work),
    resolve: (request, work) => readJson(post('resolve', request, work), work),
    close: () => pool.destroy(),
  }
}
