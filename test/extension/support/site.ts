import { listen, openOne } from './reading.js'

export interface Reply {
  status?: number
  headers?: Record<string, string | string[]>
  body?: string | Buffer
}

/** A `web` provider over a site that answers each id with the reply that it was last given. */
export async function openSite(settings = {}) {
  const replies = new Map<string, Reply>()
  const { url } = await listen((request, response) => {
    const { status = 200, headers, body = 'text' } = replies.get(request.url!) ?? { status: 404 }
    response.writeHead(status, { 'content-type': 'text/html', ...headers }).end(Buffer.from(body))
  })
  const provider = await openOne({ type: 'web', url: `${url}/wiki/`, ...settings })
  const put = (path: string, reply: Reply) => replies.set(path, reply)
  async function readingOf(reply: Reply, options = {}) {
    put('/wiki/page', reply)
    const [reading] = await provider.read(['page'], options)
    return reading
  }
  /** The text that the reply gives, or the code of its failure. */
  async function outcomeOf(reply: Reply, options = {}) {
    const reading = await readingOf(reply, options)
    return reading.ok ? (reading.content?.bytes.toString() ?? 'ok') : reading.code
  }
  return { ...provider, put, readingOf, outcomeOf }
}
