import { Agent as HttpAgent } from 'node:http'
import { Agent as HttpsAgent } from 'node:https'
import { isIP } from 'node:net'
import { connect, type SecureContextOptions } from 'node:tls'
import { type ProxyServer, withoutBrackets } from './settings.js'
import { openTunnel } from './tunnel.js'

const CONNECT_TIMEOUT_MS = 10_000

/** For a library that sends with `node:http`, to the one origin of `target`. */
export function agentThrough(proxy: ProxyServer, target: URL, tls: SecureContextOptions): HttpAgent {
  const isSecure = target.protocol === 'https:'
  const host = withoutBrackets(target.hostname)
  const servername = isIP(host) ? undefined : host
  return Object.assign(new (isSecure ? HttpsAgent : HttpAgent)({ keepAlive: true }), {
    createConnection(_: unknown, callback: (error: unknown, socket?: unknown) => void): undefined {
      openTunnel(proxy, target, CONNECT_TIMEOUT_MS)
        .then((socket) => (isSecure ? connect({ ...tls, socket, host, servername }) : socket))
        .then((socket) => callback(null, socket), callback)
    },
  })
}
