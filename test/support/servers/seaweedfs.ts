import { rmSync } from 'node:fs'
import aws4 from 'aws4'
import { request } from 'undici'
import { serverDir } from '../programs.js'
import { atEnd } from '../scratch.js'
import { runServer, unusedPorts } from './process.js'

const keysOf = (name: string) => ({ accessKeyId: name, secretAccessKey: `SECRET-of-${name}` })

const identities = Object.entries({ admin: ['Admin'], reader: ['Read', 'List'], stranger: ['Read:other'] }).map(
  ([name, actions]) => ({ name, actions, credentials: [{ accessKey: name, secretKey: keysOf(name).secretAccessKey }] }),
)

/** SeaweedFS with the bucket `docs`, which `reader` may read and `stranger` may not. */
export async function startSeaweedFs() {
  const listeners = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`])
  const ports = await unusedPorts(listeners.length)
  const host = `127.0.0.1:${ports[0]}`

  async function asAdmin(method: string, path: string, body: string | Buffer = '', headers = {}) {
    const signed = aws4.sign({ service: 's3', host, method, path, body, headers }, keysOf('admin'))
    const reply = await request(`http://${host}${path}`, { method, body, headers: signed.headers as any })
    const text = await reply.body.text()
    if (reply.statusCode >= 300) throw new Error(`${method} ${path}: ${reply.statusCode} ${text}`)
  }
  const pathTo = (key: string) => `/docs/${key.split('/').map(encodeURIComponent).join('/')}`
  const put = (key: string, body: string | Buffer, headers = {}) =>
    asAdmin('PUT', pathTo(key), body, { 'content-type': 'text/plain', ...headers })

  const dir = serverDir({ 's3.json': JSON.stringify({ identities }) })
  const args = [
    ...['server', '-s3', '-s3.config=s3.json', '-dir=.', '-ip=127.0.0.1', '-ip.bind=127.0.0.1'],
    ...['-master.telemetry=false', '-master.peers=none', '-master.volumeSizeLimitMB=256'],
    ...['-volume.max=32', '-volume.minFreeSpace=0', '-s3.port.iceberg=0'],
    ...['-s3.localSocket=s3.sock', '-filer.localSocket=filer.sock'],
    ...listeners.map((listener, at) => `-${listener}=${ports[at]}`),
  ]
  // It makes these whatever TMPDIR says, and leaves them when it is killed.
  const sockets = listeners.map((listener, at) => `/tmp/seaweedfs-${listener.split('.')[0]}-grpc-${ports[at]}.sock`)
  atEnd(() => sockets.map((socket) => rmSync(socket, { force: true })))
  await runServer('weed', args, dir, async () => {
    await asAdmin('HEAD', '/docs').catch(() => asAdmin('PUT', '/docs'))
    // The S3 port answers before any volume takes a write, and the second write waits about 15 s for the master.
    for (const text of ['first', 'second']) await put('ready', text)
    return true
  })
  return { endpoint: `http://${host}`, keysOf, asAdmin, put, remove: (key: string) => asAdmin('DELETE', pathTo(key)) }
}
