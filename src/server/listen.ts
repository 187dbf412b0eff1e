import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'

/** Longer than the idle time-out of common proxies, so that they close a connection first. */
const KEEP_ALIVE_MS = 75_000
const DRAIN_MS = 5000
const BACKLOG = 4096

export interface Listener {
  url: string
  /** Takes no new request, and lets those in flight end. */
  close(): Promise<void>
}

export async function listen(
  fetch: Parameters<typeof getRequestListener>[0],
  { host, port }: { host: string; port: number },
): Promise<Listener> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, getRequestListener(fetch))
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
