// Chooses among a URL's hosts. The driver can too, but it takes a standby for "read-write", and never tries plain text
// after a server has refused TLS.
import postgres, { type Sql } from 'postgres'
import type { Address, Host, SessionTarget } from './address.js'
import { PLAIN_TEXT } from './tls.js'

export type Options = postgres.Options<Record<string, postgres.PostgresType>>

export interface Server {
  /** A pooler stands in between, so the next transaction may run in another session. */
  isPooled: boolean
  open(options: Options): Sql
}

export interface Search {
  /** The first of these that any host meets is taken. */
  targets: SessionTarget[]
  applicationName: string
  /** For each host. */
  timeoutS: number
  signal?: AbortSignal
}

interface HostState {
  standby: boolean
  readonly: boolean
  pid: number
}

const STATE = `select pg_catalog.pg_is_in_recovery() as standby, pg_catalog.pg_backend_pid() as pid,
  pg_catalog.current_setting('transaction_read_only') = 'on' as readonly`

const FITS: Record<SessionTarget, (state: HostState) => boolean> = {
  any: () => true,
  'read-write': (state) => !state.readonly,
  'read-only': (state) => state.readonly,
  primary: (state) => !state.standby,
  standby: (state) => state.standby,
  'prefer-standby': (state) => state.standby,
}

const NOT_IN_HBA = '28000'
const REFUSES_TLS = /^(28000|SSL_NOT_SUPPORTED|ERR_SSL_.*|EPROTO|ECONNRESET)$/

export const codeOf = (error: unknown): string => String((error as { code?: unknown }).code ?? '')

export class NoFittingHost extends Error {
  readonly code = 'NO_FITTING_HOST'

  constructor(target: SessionTarget | undefined) {
    super(
      target === 'read-write'
        ? 'every host that answers is read-only. Name the primary in the URL'
        : `no host that answers meets target_session_attrs=${target}`,
    )
  }
}

function openOn(url: string, { host, port, tls }: Host, options: Options, target: 'primary' | null): Sql {
  // The driver takes lists, though its types don't say so. A list of one keeps an IPv6 address whole.
  const place = { host: [host], port: [port] } as unknown as Options
  const sql = postgres(url, { onnotice: () => {}, ...options, ...place, ssl: tls.ssl, target_session_attrs: 'primary' })
  // Given as an option, null would let the variable count.
  sql.options.target_session_attrs = target
  return sql
}

async function examine(url: string, host: Host, target: SessionTarget, search: Search): Promise<Server | undefined> {
  const { applicationName, timeoutS, signal } = search
  signal?.throwIfAborted()
  const timeouts = { connect_timeout: timeoutS, query_timeout: 0 }
  const options = { max: 1, fetch_types: false, connection: { application_name: applicationName }, ...timeouts }
  const probe = openOn(url, host, options, null)
  const close = () => probe.end({ timeout: 0 })
  // Not the driver's time-out, whose cancel request may crash a pooler.
  const timer = setTimeout(close, (timeoutS + 1) * 1000)
  signal?.addEventListener('abort', close)
  try {
    const result = await probe.unsafe<HostState[]>(STATE)
    const [state] = result
    if (!state || !FITS[target](state)) return undefined
    // A pooler greets its clients with a process id of its own making.
    const isPooled = state.pid !== result.state.pid
    // A primary may come back as a standby, to which the pool must not connect again.
    const mustBePrimary = !isPooled && (target === 'read-write' || target === 'primary')
    return { isPooled, open: (own) => openOn(url, host, own, mustBePrimary ? 'primary' : null) }
  } catch (error) {
    if (!host.tls.isOptional || !REFUSES_TLS.test(codeOf(error))) throw error
    return await examine(url, { ...host, tls: PLAIN_TEXT }, target, search).catch((second) => {
      throw codeOf(second) === NOT_IN_HBA ? error : second
    })
  } finally {
    clearTimeout(timer)
    signal?.removeEventListener('abort', close)
    await close()
  }
}

export async function findServer({ url, hosts }: Address, search: Search): Promise<Server> {
  const targets = search.targets.flatMap((target): SessionTarget[] =>
    target === 'prefer-standby' ? [target, 'any'] : [target],
  )
  const failures = new Map<Host, unknown>()
  for (const target of targets) {
    for (const host of hosts.filter((candidate) => !failures.has(candidate))) {
      const server = await examine(url, host, target, search).catch((error) => void failures.set(host, error))
      if (server) return server
    }
  }
  // What a server said, such as a wrong password, tells more than a host that is down.
  const errors = [...failures.values()]
  const refusal = errors.find((error) => error instanceof postgres.PostgresError)
  throw refusal ?? (errors.length < hosts.length ? new NoFittingHost(targets.at(-1)) : errors.at(-1))
}
