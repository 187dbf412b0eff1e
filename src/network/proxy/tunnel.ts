import { once } from 'node:events'
import { request as httpRequest, type IncomingMessage } from 'node:http'
import { request as httpsRequest } from 'node:https'
import { isIP, type Socket } from 'node:net'
import { type ProxyServer, portOf, withoutBrackets } from './settings.js'

/** Its message holds no address and no password, and so may be stored. */
export class ProxyError extends Error {
  override name = 'ProxyError'
  readonly code = 'PROXY_FAILED'
}

/** The `ProxyError` that `error` is, or was caused by. */
export function proxyErrorIn(error: unknown): ProxyError | undefined {
  if (error instanceof ProxyError) return error
  return error instanceof Error ? proxyErrorIn(error.cause) : undefined
}

/**
 * Plain HTTP goes through a tunnel too. Otherwise a proxy's own 403 or 404, or a copy from its cache, could not be told
 * from the answer of the origin.
 */
export async function openTunnel({ url, authorization }: ProxyServer, target: URL, timeoutMs: number): Promise<Socket> {
  const authority = `${target.hostname}:${portOf(target)}`
  const host = withoutBrackets(url.hostname)
  const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, {
    method: 'CONNECT',
    path: authority,
    headers: {
      host: authority,
      connection: 'keep-alive',
      ...(authorization && { 'proxy-authorization': authorization }),
    },
    // Node would check the proxy's certificate against the Host header.
    servername: isIP(host) ? '' : host,
    agent: false,
  })
  const timer = setTimeout(() => request.destroy(new ProxyError('The proxy did not answer in time.')), timeoutMs)
  const [{ statusCode = 0 }, socket] = (await once(request.end(), 'connect')
    .catch((error: NodeJS.ErrnoException) => {
      throw proxyErrorIn(error) ?? new ProxyError(`The connection to the proxy failed (${error.code}).`)
    })
    .finally(() => clearTimeout(timer))) as [IncomingMessage, Socket]
  if (statusCode >= 200 && statusCode < 300) return socket.setNoDelay(true).setKeepAlive(true, 60_000)
  socket.destroy()
  throw new ProxyError(`The proxy refused the connection with status ${statusCode}.`)
}
