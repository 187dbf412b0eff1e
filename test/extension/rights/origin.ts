// One mock origin that speaks the protocols of `web`, `http` and `mcp`.
import { randomUUID } from 'node:crypto'
import { jsonOf, listen } from '../support/reading.js'

export const types = ['web', 'http', 'mcp'] as const

export interface Read {
  id: string
  token: string | undefined
  /** With `mcp`: the token that the read's session began with. */
  sessionToken?: string | undefined
}

/** A status refuses the whole request. */
type Answer = { status: number; headers?: object; body?: string } | { text: string; revision?: string } | 'forbidden'

export async function openOrigin(type: (typeof types)[number], answer: (read: Read) => Answer | Promise<Answer>) {
  const state = {
    answer,
    reads: [] as Read[],
    requests: 0,
    /** The MCP sessions that are open, each with its token. */
    sessions: new Map<string, string | undefined>(),
    greet: undefined as ((method: string) => Answer) | undefined,
  }
  const ask = (read: Read) => {
    state.reads.push(read)
    return state.answer(read)
  }
  const refuse = (response: any, found: any) =>
    found?.status && response.writeHead(found.status, found.headers).end(found.body)
  const send = (response: any, body: object, headers = {}) =>
    response.writeHead(200, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body))

  const serve = {
    async web(request: any, response: any, token?: string) {
      const found: any = await ask({ id: request.url.slice(1), token })
      return refuse(response, found) || response.writeHead(found.text ? 200 : 403).end(found.text)
    },

    async http(request: any, response: any, token?: string) {
      const { sources, goal } = await jsonOf(request)
      const all: any[] = await Promise.all((sources ?? [{ id: goal }]).map(({ id }: any) => ask({ id, token })))
      if (refuse(response, all[0])) return
      if (!sources) return send(response, { candidates: [{ id: all[0].text }] })
      const entries = all.map((found, at) => ({
        id: sources[at].id,
        ...(found.text ? { status: 'ok', ...found } : { status: found }),
      }))
      return send(response, { sources: entries })
    },

    async mcp(request: any, response: any, token?: string) {
      const session = request.headers['mcp-session-id']
      if (request.method === 'DELETE') return state.sessions.delete(session) && response.end()
      if (request.method !== 'POST') return response.writeHead(405).end()
      const { id, method, params } = await jsonOf(request)
      if (id === undefined) return response.writeHead(202).end()
      if (method !== 'resources/read') {
        if (refuse(response, state.greet?.(method))) return
        const fresh = randomUUID()
        state.sessions.set(fresh, token)
        const result = { ...params, capabilities: { resources: {} }, serverInfo: params.clientInfo }
        return send(response, { jsonrpc: '2.0', id, result }, { 'mcp-session-id': fresh })
      }
      const found: any = await ask({ id: params.uri, token, sessionToken: state.sessions.get(session) })
      const reply = found.text
        ? { result: { contents: [{ uri: params.uri, text: found.text }] } }
        : { error: { code: -32603, message: 'Permission denied' } }
      return refuse(response, found) || send(response, { jsonrpc: '2.0', id, ...reply })
    },
  }[type]

  const { url } = await listen((request, response) => {
    state.requests++
    serve(request, response, request.headers.authorization?.replace('Bearer ', '')).catch(() => response.destroy())
  })
  return { state, entry: { type, url } }
}
