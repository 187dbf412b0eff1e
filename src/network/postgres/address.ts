import postgres from 'postgres'
import { ConfigError } from '../../protocol/errors.js'
import { PLAIN_TEXT, TLS_PARAMETERS, type Tls, tlsOf } from './tls.js'

const TARGETS = ['any', 'read-write', 'read-only', 'primary', 'standby', 'prefer-standby'] as const

/** A value of libpq's `target_session_attrs`. */
export type SessionTarget = (typeof TARGETS)[number]

export interface Host {
  host: string
  port: number
  tls: Tls
}

export interface Address {
  /** Without the parameters that are read here. */
  url: string
  hosts: Host[]
  target: SessionTarget | undefined
}

function targetOf(parameters: URLSearchParams): SessionTarget | undefined {
  const given = parameters.get('target_session_attrs') || process.env.PGTARGETSESSIONATTRS
  const target = TARGETS.find((known) => known === given)
  if (given && !target) throw new ConfigError(`target_session_attrs must be one of ${TARGETS.join(', ')}.`)
  return target
}

/** Throws a `ConfigError` for a wrong parameter, and the driver's error, which may quote the URL, for a wrong URL. */
export function parseAddress(location: string): Address {
  const [base = '', ...query] = location.split('?')
  const parameters = new URL(`postgres://host?${query.join('?')}`).searchParams
  const [tls, target] = [tlsOf(parameters), targetOf(parameters)]
  for (const name of [...TLS_PARAMETERS, 'target_session_attrs']) parameters.delete(name)
  const url = `${base}?${parameters}`
  // This connects to nothing. The option keeps the driver from reading the variable, in which it refuses "any".
  const { host, port } = postgres(url, { target_session_attrs: 'primary' }).options
  const hosts = host.map((name, index) => ({
    host: name,
    port: Number(port[index] ?? port[0]),
    // As in libpq, a Unix socket has no TLS.
    tls: name.includes('/') ? PLAIN_TEXT : tls,
  }))
  return { url, hosts, target }
}

/** For the store. Work that only looks takes a standby if the URL asks for one, or if there is no primary. */
export function targetsFor({ target }: Address, mayBeReadOnly: boolean): SessionTarget[] {
  if (!mayBeReadOnly) return ['read-write']
  return target ? [target] : ['read-write', 'any']
}
