import type { EventEmitter } from 'node:events'
import type { EntryOf } from '../../config.js'
import { Fault, type Origin, type Work } from '../../origin.js'
import type { Operation } from '../../reading/tracing.js'
import { credentialHeaders, discard, poolFor, refusedWith, withHangUp } from '../outbound.js'
import { readJson, readRecheckBody } from './body.js'

export function openHttp(entry: EntryOf<'http'>): Origin {
  const url = new URL(entry.url)
  const pool = poolFor(url)
  const basePath = url.pathname.replace(/\/+$/, '')
  const headers = { ...credentialHeaders(entry), 'content-type': 'application/json', accept: 'application/json' }

  async function post(operation: Operation, request: object, { traceHeaders }: Work, signal: EventEmitter) {
    const { statusCode, body } = await pool.request({
      method: 'POST',
      path: `${basePath}/${operation}${url.search}`,
      headers: Object.assign({}, headers, traceHeaders()),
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
      withHangUp(work.signal, async (hangUp) =>
        readRecheckBody(await post('recheck', request, work, hangUp), request.sources, work),
      ),
    resolve: (request, work) =>
      withHangUp(work.signal, async (hangUp) => readJson(await post('resolve', request, work, hangUp), work)),
    close: () => pool.destroy(),
  }
}
