import { join } from 'node:path'
import { defineProvider } from '../../../src/extension/index.js'
import { scratchDir } from '../../support/scratch.js'
import { jsonOf, listen } from '../support/reading.js'

export const [FORBIDDEN, RETRYABLE, SIGN_IN] = ['source_forbidden', 'provider_unavailable', 'credentials_required']

export const fileOf = (text: string, name = 'access.yaml') => join(scratchDir({ [name]: text }), name)

let hooks = 0

/** The path of a module whose default export calls `hook`, which runs in this process. */
export function moduleOf(hook: (request: any, context: any) => unknown) {
  const name = `rightsHook${++hooks}`
  Object.assign(globalThis, { [name]: hook })
  return fileOf(`export default (...args) => globalThis.${name}(...args)`, 'hook.mjs')
}

/** A provider whose every source is its own id, but for "gone". `asked` holds the ids that it was asked for. */
export function echo() {
  const asked: string[] = []
  const provider = defineProvider({
    recheck({ sources }) {
      asked.push(...sources.map(({ id }) => id))
      return {
        sources: sources.map(({ id }) => (id === 'gone' ? { id, status: 'missing' } : { id, status: 'ok', text: id })),
      }
    },
  })
  return { provider, asked }
}

/** An AuthZEN server. `state.decide` gives the evaluation of one actor and id, and `state.reply` replaces the whole reply. */
export async function policyServer(decide: (actor: string, id: string) => unknown) {
  const state = { decide, requests: [] as any[], reply: undefined as ((response: any) => unknown) | undefined }
  const server = await listen(async (request, response) => {
    const body = await jsonOf(request)
    state.requests.push({ path: request.url, headers: request.headers, body })
    if (state.reply) return state.reply(response)
    const evaluations = await Promise.all(
      body.evaluations.map(({ subject = body.subject, resource }: any) => state.decide(subject.id, resource.id)),
    )
    response.end(JSON.stringify({ evaluations }))
  })
  return { ...server, state, access: { type: 'authzen', url: server.url } }
}

/** A promise that is settled from outside. */
export function latch() {
  let open = () => {}
  const opened = new Promise<void>((resolve) => (open = resolve))
  return { opened, open }
}
