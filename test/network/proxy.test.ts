// The hosts are made up. Tinyproxy hands every tunnel to a router on loopback, so no name is ever looked up.
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { type AddressInfo, connect, createServer as createTcpServer, type Server, type Socket } from 'node:net'
import { join } from 'node:path'
import { createServer as createTlsServer } from 'node:tls'
import { afterEach, beforeAll, expect, test, vi } from 'vitest'
import { listen, openOne } from '../extension/support/reading.js'
import { worlds } from '../extension/support/worlds.js'
import { spawnGateway, startGateway } from '../support/gateway.js'
import { freePort } from '../support/postgres-server.mjs'
import { describeWith, serverDir, startServer } from '../support/programs.js'
import { newProject, outcome, success } from '../support/project.js'
import { atEnd, scratchDir } from '../support/scratch.js'
import { startWiki } from '../support/wiki.js'
import { makeCertificates, setProxyVariables } from './support.js'

const secret = `whsec_${Buffer.alloc(32, 7).toString('base64')}`

afterEach(() => void vi.unstubAllEnvs())

async function portOf(server: Server) {
  const sockets: Socket[] = []
  await once(server.on('connection', (socket) => sockets.push(socket)).listen(0, '127.0.0.1'), 'listening')
  atEnd(() => server.close() && sockets.map((socket) => socket.destroy()))
  return (server.address() as AddressInfo).port
}

function forward(near: Socket, port: number) {
  const far = connect(port, '127.0.0.1').on('error', () => near.destroy())
  near
    .on('error', () => far.destroy())
    .pipe(far)
    .pipe(near)
}

describeWith(['tinyproxy', 'openssl'], 'behind a forward proxy', () => {
  let certificates: Awaited<ReturnType<typeof makeCertificates>>
  let port: number
  let entries: Record<string, any>
  const tunnels: string[] = []
  const proxyUrl = (login = 'me:hunter2@') => `http://${login}127.0.0.1:${port}`
  const at = (host: string, entry: any) => JSON.parse(JSON.stringify(entry).replace('127.0.0.1', host))

  /** The same server with TLS in front of it. */
  async function secured(url: string, host = 'origin.test') {
    const tls = { cert: certificates.read('server.crt'), key: certificates.read('server.key') }
    const front = await portOf(createTlsServer(tls, (socket) => forward(socket, Number(new URL(url).port))))
    return url.replace(/^http:(.*)127\.0\.0\.1:\d+/, `https:$1${host}:${front}`)
  }

  beforeAll(async () => {
    certificates = await makeCertificates('DNS:origin.test,DNS:localhost')
    const router = createServer().on('connect', ({ url = '' }, socket: Socket) => {
      tunnels.push(url)
      socket.write('HTTP/1.1 200 OK\r\n\r\n')
      forward(socket, Number(url.split(':')[1]))
    })
    port = await freePort()
    const settings = `Listen 127.0.0.1\nPort ${port}\nBasicAuth me hunter2\nFilter "blocked"
Upstream http 127.0.0.1:${await portOf(router)}\n`
    await startServer('tinyproxy', ['-d', '-c', 'conf'], serverDir({ conf: settings, blocked: 'blocked\n' }), port)

    const wiki = await startWiki()
    wiki.shelf().put('a', 'text')
    const site = await listen((request, response) => {
      const isPage = request.url!.startsWith('/pages')
      response.writeHead(request.url === '/closed' ? 403 : 200, { 'content-type': isPage ? 'text/html' : 'text/plain' })
      response.end(isPage ? '<main>text</main>' : 'text')
    })
    const mcp = await worlds['mcp over http']!()
    await mcp.put('a', 'text')
    entries = {
      http: wiki.entry,
      web: { type: 'web', url: site.url },
      page: { type: 'web', url: `${site.url}/pages`, selector: 'main' },
      s3: { type: 's3', endpoint: site.url, bucket: 'docs' },
      mcp: mcp.entry,
    }
  })

  test.each(['http', 'web', 'page', 's3', 'mcp'])(
    'the %s provider uses it, and its refusal is an outage',
    async (kind) => {
      const read = async (host: string) => {
        const { read, reader } = await openOne(at(host, entries[kind]))
        const [reading] = await read(['a']).finally(() => reader.close())
        return reading.ok ? String(reading.content.bytes).trim() : `${reading.code}: ${reading.detail}`
      }
      setProxyVariables({ http_proxy: proxyUrl() })
      expect(await read('origin.test')).toBe('text')
      expect(await read('blocked.test')).toBe('provider_unavailable: The proxy refused the connection with status 403.')
      setProxyVariables({ HTTP_PROXY: proxyUrl('') })
      expect(await read('origin.test')).toBe('provider_unavailable: The proxy refused the connection with status 407.')
      expect(await read('127.0.0.1')).toBe('text')
      setProxyVariables({ HTTP_PROXY: 'socks5://me:hunter2@127.0.0.1:1' })
      await expect(read('origin.test')).rejects.toMatchObject({ name: 'ConfigError' })
    },
  )

  test("the origin's own 403 is still forbidden, and a proxy that is down, hangs up or is silent is an outage", async () => {
    const see = async (proxy: string) => {
      setProxyVariables({ HTTP_PROXY: proxy })
      return (await openOne(at('origin.test', entries.web))).see(['closed'])
    }
    expect(await see(proxyUrl())).toEqual(['source_forbidden'])
    const [rude, silent] = [createTcpServer((socket) => socket.destroy()), createTcpServer()]
    for (const broken of [await freePort(), await portOf(rude), await portOf(silent)])
      expect(await see(`127.0.0.1:${broken}`)).toEqual(['provider_unavailable'])
  })

  test('serve reaches a provider, its webhook and its collector over TLS, through a proxy with TLS', async () => {
    const paths = new Set<string>()
    const receiver = await listen((request, response) => paths.add(request.url!) && response.end())
    const [wiki, outside] = [await startWiki(), await secured(receiver.url)]
    setProxyVariables({ HTTPS_PROXY: await secured(proxyUrl(), 'localhost') })
    const gateway = await spawnGateway({
      env: { NODE_EXTRA_CA_CERTS: certificates.path('root.crt'), OTEL_EXPORTER_OTLP_ENDPOINT: outside },
      providers: {
        wiki: { type: 'http', url: await secured(wiki.url) },
        impostor: { type: 'http', url: await secured(wiki.url, 'other.test') },
      },
      watch: { schedule: '0 0 1 1 *', webhook: { url: `${outside}/hook?to=ops`, secret } },
    })
    const run = await (await newProject(gateway, wiki)).newRun()
    expect(outcome(await run.gate([await run.step('draft', ['a'])]))).toBe('allow')
    const { body } = await run.read(await run.start('other'), { provider: 'impostor', id: 'a' })
    expect(body.decision.reasons[0].detail).toContain('ERR_TLS_CERT_ALTNAME_INVALID')
    success(await run.post('/halt'))
    await vi.waitFor(() => expect(paths).toContain('/hook?to=ops'), 30_000)
    expect((await gateway.stop()).stderr).not.toContain('hunter2')
    expect(paths).toContain('/v1/traces')
    expect(tunnels).toContain(new URL(outside).host)
  })
})

test("a wrong proxy stops the start for a webhook, and is a warning for a collector's", async () => {
  setProxyVariables({ HTTP_PROXY: 'socks5://me:hunter2@127.0.0.1:1' })
  const watch = { schedule: '0 0 1 1 *', webhook: { url: 'http://origin.test', secret } }
  await expect(startGateway({ watch })).rejects.toThrow('HTTP_PROXY must be an http:// or https:// URL')
  const { status, stderr } = await (
    await spawnGateway({ env: { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://origin.test' } })
  ).stop()
  expect([status, stderr.includes('HTTP_PROXY must be'), stderr.includes('hunter2')]).toEqual([0, true, false])
})

test('an MCP server that the gateway starts gets the variables', async () => {
  setProxyVariables({ https_proxy: 'http://127.0.0.1:1' })
  const dir = scratchDir()
  const args = ['-e', "fs.writeFileSync('seen', process.env.HTTPS_PROXY)"]
  await (await openOne({ type: 'mcp', command: process.execPath, args }, dir)).see(['note:///a'])
  expect(readFileSync(join(dir, 'seen'), 'utf8')).toBe('http://127.0.0.1:1')
})
