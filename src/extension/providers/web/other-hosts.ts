// The hosts of `redirectHosts`, to which a site may hand a download over.
import QuickLRU from 'quick-lru'
import type { Pool } from 'undici'
import { poolFor } from '../outbound.js'

/** A wildcard may stand for any number of hosts. */
const MAX_POOLS = 32

function isListed(listed: string, { hostname, port, protocol }: URL): boolean {
  const [, host = '', listedPort] = /^(.*?)(?::(\d+))?$/.exec(listed) ?? []
  if (listedPort && listedPort !== (port || (protocol === 'https:' ? '443' : '80'))) return false
  return host.startsWith('*.') ? hostname.endsWith(host.slice(1)) : hostname === host
}

export class OtherHosts {
  readonly #pools = new QuickLRU<string, Pool>({
    maxSize: MAX_POOLS,
    onEviction: (_, pool) => void pool.close().catch(() => {}),
  })

  constructor(
    private readonly base: URL,
    private readonly hosts: string[] = [],
  ) {}

  /** Never the site's own origin, where only what is below the base is a source, and never from https to http. */
  admits(target: URL): boolean {
    const { base, hosts } = this
    if (target.origin === base.origin || target.username || target.password) return false
    return ['https:', base.protocol].includes(target.protocol) && hosts.some((listed) => isListed(listed, target))
  }

  poolFor(url: URL): Pool {
    const pool = this.#pools.get(url.origin) ?? poolFor(url)
    this.#pools.set(url.origin, pool)
    return pool
  }

  close(): Promise<unknown> {
    return Promise.all([...this.#pools.values()].map((pool) => pool.destroy()))
  }
}
