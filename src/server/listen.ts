import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer, STATUS_CODES } from 'node:http'
import type { AddressInfo } from 'node:net'
import type { Duplex } from 'node:stream'
import { getRequestListener } from '@hono/node-server'
import { Problem } from '../protocol/errors.js'
import { describeError, problemResponse } from './problem.js'

/** Longer than the idle time-out of common proxies, so that they close a connection first. */
const KEEP_ALIVE_MS = 75_000
const DRAIN_MS = 5000
const BACKLOG = 4096

const MALFORMED = new Problem(
  'invalid_request',
  'The request is not valid HTTP: check its target, its Host and its framing.',
)
const HEAD_TOO_LARGE = new Problem('too_large', 'The URL and the headers together are over the limit of 16 KiB.')

/** What Node's parser refuses never reaches a route, and still gets a problem reply. */
function refuseUnparsed({ code }: NodeJS.ErrnoException, socket: Duplex): void {
  if (!socket.writable || !code?.startsWith('HPE_')) return void socket.destroy()
  const { status, ...problem } = describeError(code === 'HPE_HEADER_OVERFLOW' ? HEAD_TOO_LARGE : MALFORMED)
  const body = JSON.stringify({ title: STATUS_CODES[status], status, ...problem })
  const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nContent-Type: application/problem+json\r\nConnection: close`
  socket.end(`${head}\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`)
  setTimeout(() => socket.destroy(), DRAIN_MS).unref()
}

export interface Listener {
  url: string
  /** Takes no new request, and lets those in flight end. */
  close(): Promise<void>
}

export async function listen(
  fetch: Parameters<typeof getRequestListener>[0],
  { host, port }: { host: string; port: number },
  onConnection: () => void,
): Promise<Listener> {
  const errorHandler = () => problemResponse(describeError(MALFORMED), randomUUID())
  const server = createServer(
    { keepAliveTimeout: KEEP_ALIVE_MS, requireHostHeader: false },
    getRequestListener(fetch, { errorHandler }),
  )
  server.on('clientError', refuseUnparsed).on('connection', onConnection)
  await once(server.listen({ host, port, backlog: BACKLOG }), 'listening')
  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      server.prependListener('request', (_, response) => response.setHeader('connection', 'close'))
      const sweep = setInterval(() => server.closeIdleConnections(), 20)
      const cut = setTimeout(() => server.closeAllConnections(), DRAIN_MS)
      await once(server.close(), 'close')
      clearInterval(sweep)
      clearTimeout(cut)
    },
  }
}
