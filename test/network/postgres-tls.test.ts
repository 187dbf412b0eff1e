import { chmodSync, writeFileSync } from 'node:fs'
import { afterEach, beforeAll, expect, test, vi } from 'vitest'
import { openStore } from '../../src/store/open.js'
import { withPostgres } from '../../src/store/scrub/postgres-session.js'
import { openOne } from '../extension/support/reading.js'
import { describeWith } from '../support/programs.js'
import { queryPostgres, scratchDir } from '../support/scratch.js'
import { makeCertificates, run, startCluster } from './support.js'

const HOW = "select case when ssl then 'tls' else 'plain' end as text from pg_stat_ssl where pid = pg_backend_pid()"
const HBA = `local all all trust
host all postgres 127.0.0.1/32 trust
hostssl all tls_only 127.0.0.1/32 trust
hostnossl all plain_only 127.0.0.1/32 trust
hostssl all holder 127.0.0.1/32 cert`

const ours = {
  async store(url: string) {
    const store = await openStore(url)
    return (await store.reader.query<any>(HOW).finally(store.close))[0].text
  },
  migrate: (url: string) => withPostgres(url, async ({ query }) => (await query<any>(HOW))[0].text),
  async provider(url: string) {
    const query = `select * from (select 'a' as id, text from (${HOW}) how) one where id in (:ids)`
    const { see, reader } = await openOne({ type: 'sql', database: url, query })
    const [seen] = await see(['a']).finally(() => reader.close())
    return seen === 'provider_unavailable' ? 'refused' : seen
  },
}
const libpq = async (url: string) => (await run('psql', ['-XAtwc', HOW, url])).stdout.trim()

describeWith(['initdb', 'psql', 'openssl'], 'TLS to Postgres', () => {
  let certificates: Awaited<ReturnType<typeof makeCertificates>>
  const servers: Record<string, Awaited<ReturnType<typeof startCluster>>> = {}

  beforeAll(async () => {
    certificates = await makeCertificates('DNS:localhost')
    const openssl = (args: string) => run('openssl', args.split(' '), { cwd: certificates.dir })
    await openssl('pkey -in holder.key -aes256 -passout pass:sesame -out locked.key')
    for (const key of ['holder.key', 'locked.key']) chmodSync(certificates.path(key), 0o600)
    writeFileSync(certificates.path('index'), '')
    writeFileSync(certificates.path('ca.cnf'), '[root]\ndatabase = index\ndefault_md = sha256\ndefault_crl_days = 2\n')
    for (const action of ['-gencrl -out empty.crl', '-revoke server.crt', '-gencrl -out revoked.crl'])
      await openssl(`ca -config ca.cnf -name root -cert root.crt -keyfile root.key ${action}`)
    const files = Object.fromEntries(['root.crt', 'server.crt', 'server.key'].map((n) => [n, certificates.read(n)]))
    const settings = `ssl = on\nssl_ca_file = '../root.crt'\nssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'`
    ;[servers.tls, servers.plain] = await Promise.all([startCluster({ files, settings, hba: HBA }), startCluster()])
    for (const role of ['tls_only', 'plain_only', 'holder'])
      await queryPostgres(servers.tls!.url, `create role ${role} login superuser`)
  })
  afterEach(() => void vi.unstubAllEnvs())

  /** `place` is `role@host server`. In `settings`, names in capitals are variables. */
  async function outcomes(place: string, settings: string, clients: object) {
    const [login, name] = place.split(' ')
    const { port, dir } = servers[name!]!
    const parameters = settings.replace(/\w+\.(crt|crl|key)/g, certificates.path).split(' ')
    const root = parameters.includes('home') ? { '.postgresql/root.crt': certificates.read('other.crt') } : undefined
    vi.stubEnv('HOME', scratchDir(root))
    for (const variable of parameters.filter((one) => one.startsWith('PG')))
      vi.stubEnv(...(variable.split('=') as [string, string]))
    const query = parameters.filter((one) => one.startsWith('ssl')).join('&')
    const url = `postgres://${login!.replace('socket', encodeURIComponent(dir))}:${port}/postgres?${query}`
    const seen = {}
    for (const [client, connect] of Object.entries(clients)) seen[client] = await connect(url).catch(() => 'refused')
    return seen
  }

  test.each([
    ['postgres@localhost tls', '', 'tls'],
    ['postgres@localhost plain', '', 'plain'],
    ['tls_only@localhost tls', '', 'tls'],
    ['plain_only@localhost tls', '', 'plain'],
    ['postgres@localhost tls', 'sslmode=disable', 'plain'],
    ['postgres@localhost tls', 'PGSSLMODE=disable', 'plain'],
    ['postgres@localhost tls', 'PGSSLMODE=disable sslmode=require', 'tls'],
    ['tls_only@localhost tls', 'sslmode=disable', 'refused'],
    ['tls_only@localhost tls', 'sslmode=allow', 'tls'],
    ['plain_only@localhost tls', 'sslmode=allow', 'plain'],
    ['plain_only@localhost tls', 'sslmode=require', 'refused'],
    ['postgres@localhost plain', 'sslmode=require', 'refused'],
    ['postgres@localhost plain', 'PGSSLMODE=require', 'refused'],
    ['postgres@localhost plain', 'sslmode=prefer sslrootcert=root.crt', 'plain'],
    ['postgres@localhost plain', 'PGSSLROOTCERT=root.crt', 'plain'],
    ['postgres@localhost tls', 'sslmode=require sslrootcert=other.crt', 'refused'],
    ['postgres@localhost tls', 'sslmode=require PGSSLROOTCERT=other.crt', 'refused'],
    ['postgres@localhost tls', 'sslmode=require home', 'refused'],
    ['postgres@localhost tls', 'sslmode=verify-ca', 'refused'],
    ['postgres@127.0.0.1 tls', 'sslmode=verify-ca sslrootcert=root.crt', 'tls'],
    ['postgres@127.0.0.1 tls', 'sslmode=verify-full sslrootcert=root.crt', 'refused'],
    ['postgres@localhost tls', 'sslmode=verify-full sslrootcert=root.crt', 'tls'],
    ['postgres@localhost tls', 'PGSSLMODE=verify-full PGSSLROOTCERT=root.crt', 'tls'],
    ['postgres@localhost tls', 'sslmode=verify-full sslrootcert=other.crt', 'refused'],
    ['postgres@localhost tls', 'sslmode=verify-ca sslrootcert=root.crt sslcrl=empty.crl', 'tls'],
    ['postgres@localhost tls', 'sslmode=verify-ca sslrootcert=root.crt PGSSLCRL=revoked.crl', 'refused'],
    ['holder@localhost tls', '', 'refused'],
    ['holder@localhost tls', 'sslcert=holder.crt sslkey=locked.key sslpassword=sesame', 'tls'],
    ['holder@localhost tls', 'sslcert=holder.crt sslkey=holder.key', 'tls'],
    ['holder@localhost tls', 'PGSSLCERT=holder.crt PGSSLKEY=holder.key', 'tls'],
    ['postgres@socket tls', 'sslmode=require', 'plain'],
  ])('%s with "%s" is %s, as for libpq', async (place, settings, expected) => {
    const all = { store: expected, migrate: expected, provider: expected, libpq: expected }
    expect(await outcomes(place, settings, { ...ours, libpq })).toEqual(all)
  })

  test.each([
    ['postgres@localhost tls', 'sslmode=allow', 'tls'],
    ['postgres@localhost tls', 'home', 'tls'],
    ['postgres@localhost tls', 'ssl=true', 'refused'],
    ['postgres@localhost tls', 'sslrootcert=system', 'refused'],
    ['postgres@localhost tls', 'sslmode=prefer sslrootcert=other.crt', 'refused'],
    ['postgres@localhost plain', 'sslrootcert=root.crt', 'refused'],
  ])('%s with "%s" is %s, and never plain text', async (place, settings, expected) => {
    expect(await outcomes(place, settings, ours)).toEqual({ store: expected, migrate: expected, provider: expected })
  })
})

test.each([
  ['sslmode=requir', 'sslmode (or PGSSLMODE) must be one of'],
  ['sslrootcert=absent.crt', "The sslrootcert file absent.crt can't be read (ENOENT)"],
  ['target_session_attrs=master', 'target_session_attrs must be one of'],
])('%s is a mistake in the configuration', async (parameter, message) => {
  for (const connect of Object.values(ours)) {
    const error = await connect(`postgres://alice:hunter2@127.0.0.1:1/db?${parameter}`).catch((error) => error)
    expect([error.name, error.message]).toEqual(['ConfigError', expect.stringContaining(message)])
    expect(error.message).not.toContain('hunter2')
  }
})
