// Serves a folder's files 20 ms late: by GET, with an ETag, and in batches by the provider protocol. It prints its port.
import { createHash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'

const [folder, delayMs] = process.argv.slice(2)
const pages = new Map()
for (const id of readdirSync(folder)) {
  const text = readFileSync(join(folder, id), 'utf8')
  pages.set(id, { text, etag: `"${createHash('sha256').update(text).digest('hex')}"` })
}

const server = createServer(async (request, response) => {
  await sleep(Number(delayMs))
  if (request.method === 'POST') {
    const sources = (await json(request)).sources.map(({ id }) => ({ id, status: 'ok', text: pages.get(id).text }))
    return response.setHeader('content-type', 'application/json').end(JSON.stringify({ sources }))
  }
  const { text, etag } = pages.get(request.url.slice(1))
  response.setHeader('ETag', etag).setHeader('Content-Type', 'text/plain')
  if (request.headers['if-none-match'] === etag) response.writeHead(304).end()
  else response.end(text)
})
server.listen({ host: '127.0.0.1', port: 0, backlog: 1024 }, () => console.log(server.address().port))
process.stdin.on('end', () => process.exit()).resume()
