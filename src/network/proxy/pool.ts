import { buildConnector, Pool } from 'undici'
import { type ProxyServer, proxyFor } from './settings.js'
import { openTunnel } from './tunnel.js'

function connectorThrough(proxy: ProxyServer, target: URL, timeoutMs: number): buildConnector.connector {
  const startTls = buildConnector({ timeout: timeoutMs })
  return (options, callback) => {
    openTunnel(proxy, target, timeoutMs)
      .then((socket) =>
        target.protocol === 'https:' ? startTls({ ...options, httpSocket: socket }, callback) : callback(null, socket),
      )
      .catch((error) => callback(error, null))
  }
}

/** Connections to the origin of `url`, through its proxy if it has one. Only the connecting has a time limit. */
export function openHttpPool(url: URL, connectTimeout: number): Pool {
  const proxy = proxyFor(url)
  const connect = proxy && connectorThrough(proxy, url, connectTimeout)
  return new Pool(url.origin, { connect, connectTimeout, headersTimeout: 0, bodyTimeout: 0 })
}
