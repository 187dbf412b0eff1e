import { hash, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage } from 'node:http'
import type { AddressInfo } from 'node:net'
import { limits } from '../protocol/limits.js'
import type { Provider, RecheckRequest, ResolveRequest } from './provider.js'

export interface ServeOptions {
  /** Default: a free one. */
  port?: number
  /** Default: 127.0.0.1. */
  host?: string
  /** The bearer token that the gateway must send. Required unless `host` is a loopback address. */
  token?: string | undefined
  /** Told of what the provider throws. The gateway sees only status 500. Default: `console.error`. */
  onError?(error: unknown): void
}

export interface ProviderServer {
  url: string
  close(): Promise<void>
}

class Refusal {
  constructor(readonly status: number) {}
}

const digest = (text: string) => hash('sha256', text, 'buffer')

type Fields = Record<string, unknown>

// Checked by hand: the client's package has this file, and no schema library.
function textOf(value: unknown): string {
  if (typeof value !== 'string') throw new Refusal(400)
  return value
}

const askerOf = ({ project, actor, run }: Fields) => ({
  project: textOf(project),
  actor: textOf(actor),
  run: textOf(run),
})

function sourceOf({ id, content }: Fields): RecheckRequest['sources'][number] {
  if (typeof content !== 'boolean') throw new Refusal(400)
  return { id: textOf(id), content }
}

function recheckOf({ sources, ...rest }: Fields): RecheckRequest {
  if (!Array.isArray(sources)) throw new Refusal(400)
  return { ...askerOf(rest), sources: sources.map(sourceOf) }
}

function resolveOf({ goal, limit, ...rest }: Fields): ResolveRequest {
  if (typeof limit !== 'number' || !Number.isSafeInteger(limit) || limit < 1) throw new Refusal(400)
  return { ...askerOf(rest), goal: textOf(goal), limit }
}

async function bodyOf<Body>(request: IncomingMessage, parse: (fields: Fields) => Body): Promise<Body> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length
    if (size > limits.maxRequestBytes) throw new Refusal(413)
    chunks.push(chunk)
  }
  try {
    return parse(JSON.parse(Buffer.concat(chunks).toString()))
  } catch {
    throw new Refusal(400)
  }
}

async function answer(provider: Provider, request: IncomingMessage, signal: AbortSignal): Promise<unknown> {
  const path = request.url?.split('?')[0]
  if (path !== '/recheck' && path !== '/resolve') throw new Refusal(404)
  if (request.method !== 'POST') throw new Refusal(405)
  if (path === '/recheck' && provider.recheck) return provider.recheck(await bodyOf(request, recheckOf), { signal })
  if (path === '/resolve' && provider.resolve) return provider.resolve(await bodyOf(request, resolveOf), { signal })
  throw new Refusal(501)
}

/** Serves a provider at `POST /recheck` and `POST /resolve`, for a gateway's `type: http`. */
export async function serveProvider(provider: Provider, options: ServeOptions = {}): Promise<ProviderServer> {
  const { port = 0, host = '127.0.0.1', token, onError = console.error } = options
  if (token === '') throw new TypeError('The token must not be empty.')
  if (!token && !/^(127(\.\d+){3}|::1|localhost)$/.test(host))
    throw new TypeError(`Set a token: without one, anyone who reaches ${host} can read as any actor.`)

  const server = createServer(async (request, response) => {
    const controller = new AbortController()
    response.on('close', () => response.writableFinished || controller.abort())
    try {
      if (token && !timingSafeEqual(digest(request.headers.authorization ?? ''), digest(`Bearer ${token}`)))
        throw new Refusal(401)
      // Only a browser sends it, and a web page can reach loopback.
      if (request.headers.origin !== undefined) throw new Refusal(403)
      const reply = JSON.stringify((await answer(provider, request, controller.signal)) ?? null)
      response.writeHead(200, { 'content-type': 'application/json', 'cache-control': 'no-store' }).end(reply)
    } catch (error) {
      response.writeHead(error instanceof Refusal ? error.status : 500, { connection: 'close' }).end()
      if (!(error instanceof Refusal) && !controller.signal.aborted) onError(error)
    }
  })
  await once(server.listen(port, host), 'listening')

  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve))
      server.closeAllConnections()
      await closed
    },
  }
}
