import { once } from 'node:events'
import { createServer, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { atEnd } from './scratch.js'

export interface Page {
  text?: string
  base64?: string
  revision?: string
  /** Who may read it. Everybody, if absent. */
  only?: string[]
  status?: string
}

/** One project's pages. */
export class Shelf {
  pages = new Map<string, Page>()
  asked: any[] = []
  found: object = { candidates: [], references: [] }
  /** Gets the honest reply before it is sent. What it returns is sent instead; with `null` it answers by itself. */
  intercept?: (reply: any, response: ServerResponse, request: any) => unknown

  put(id: string, page: string | Page) {
    this.pages.set(id, typeof page === 'string' ? { text: page } : page)
  }

  answer(id: string, actor: string) {
    const { only, ...page } = this.pages.get(id) ?? { status: 'missing' }
    return only && !only.includes(actor) ? { id, status: 'forbidden' } : { id, status: 'ok', ...page }
  }
}

/** A provider over real HTTP, with a shelf for each project. */
export async function startWiki() {
  const shelves = new Map<string, Shelf>()
  const shelf = (project = 'default') => shelves.get(project) ?? shelves.set(project, new Shelf()).get(project)!
  const server = createServer(async (incoming, response) => {
    const request: any = await json(incoming).catch(() => undefined)
    if (!request) return void response.destroy()
    const own = shelf(request.project)
    own.asked.push(request)
    const honest = incoming.url!.endsWith('/resolve')
      ? own.found
      : { sources: request.sources.map(({ id }) => own.answer(id, request.actor)) }
    const reply = await own.intercept?.(honest, response, request)
    if (reply !== null) response.setHeader('content-type', 'application/json').end(JSON.stringify(reply ?? honest))
  })
  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening')
  atEnd(() => server.close().closeAllConnections())
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  return { url, shelf, entry: { type: 'http', url } }
}
