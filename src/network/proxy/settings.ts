// The proxy variables, read as curl reads them.
import { BlockList, isIP } from 'node:net'
import { ConfigError } from '../../protocol/errors.js'

export interface ProxyServer {
  /** Without the credentials. */
  url: URL
  authorization: string | undefined
}

const LOOPBACK = ['localhost', '127.0.0.0/8', '::1', '0.0.0.0', '::']

/** Lower case comes first. */
function variable(name: string): { name: string; value: string } | undefined {
  return [name, name.toUpperCase()]
    .map((spelling) => ({ name: spelling, value: process.env[spelling]?.trim() ?? '' }))
    .find(({ value }) => value)
}

export const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1')

export const portOf = (url: URL): number => Number(url.port || (url.protocol === 'https:' ? 443 : 80))

const familyOf = (address: string) => (isIP(address) === 4 ? 'ipv4' : 'ipv6')

function isInRange(host: string, address: string, bits?: string): boolean {
  const allBits = isIP(address) === 4 ? 32 : 128
  const prefix = bits === undefined ? allBits : Number(/^\d+$/.exec(bits)?.[0])
  if (!isIP(host) || !(prefix <= allBits)) return false
  const range = new BlockList()
  range.addSubnet(address, prefix, familyOf(address))
  return range.check(host, familyOf(host))
}

/** An entry is `*`, a domain with its subdomains, an address or a CIDR range. It may have a port. */
function matches(entry: string, url: URL): boolean {
  const [, pattern = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? []
  if (port && Number(port) !== portOf(url)) return false
  const host = withoutBrackets(url.hostname).replace(/\.$/, '')
  const [name = '', bits] = withoutBrackets(pattern).split('/')
  if (isIP(name)) return isInRange(host, name, bits)
  const domain = name.toLowerCase().replace(/^\*?\.|\.$/g, '')
  return name === '*' || (!isIP(host) && `.${host}`.endsWith(`.${domain}`))
}

const exceptions = (): string[] => variable('no_proxy')?.value.match(/[^\s,]+/g) ?? []

/** The value may hold a password, so no error quotes it. */
function parseProxy(name: string, value: string): ProxyServer {
  try {
    const url = new URL(value.includes('://') ? value : `http://${value}`)
    // With a bare / ? or # in it, part of a password would be read as the host.
    if (/^https?:$/.test(url.protocol) && url.pathname === '/' && !url.search && !url.hash) {
      const login = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`
      const authorization = login === ':' ? undefined : `Basic ${Buffer.from(login).toString('base64')}`
      return { url: new URL(url.origin), authorization }
    }
  } catch {}
  throw new ConfigError(
    `${name} must be an http:// or https:// URL, like http://proxy.example:3128. Percent-encode its user and password.`,
  )
}

/** The proxy that requests to `url` must use, if any. Throws a `ConfigError` if that one is not valid. */
export function proxyFor(url: URL): ProxyServer | undefined {
  const setting = variable(url.protocol === 'https:' ? 'https_proxy' : 'http_proxy')
  if (!setting || [...LOOPBACK, ...exceptions()].some((entry) => matches(entry, url))) return undefined
  return parseProxy(setting.name, setting.value)
}

/** `env` with the proxy variables that it does not set itself, for a program that inherits no others. */
export function withProxyVariables(env: Record<string, string>): Record<string, string> {
  const inherited = { http_proxy: variable('http_proxy')?.value, https_proxy: variable('https_proxy')?.value }
  if (!inherited.http_proxy && !inherited.https_proxy) return env
  // Many programs take * only when it stands alone.
  const direct = exceptions().includes('*') ? '*' : [...exceptions(), 'localhost', '127.0.0.1', '::1'].join()
  const all = { ...env }
  for (const [name, value] of Object.entries({ ...inherited, no_proxy: direct })) {
    if (value && !(name in env || name.toUpperCase() in env)) all[name] = all[name.toUpperCase()] = value
  }
  return all
}
