import { ADMIN_KEY, startGateway } from '../support/gateway.js'
import { newProject, success } from '../support/project.js'
import { startWiki } from '../support/wiki.js'

export async function startWorld(setup: object = {}) {
  const wiki = await startWiki()
  const providers = { wiki: { ...wiki.entry, writable: true } }
  const gateway = await startGateway({ providers, ...setup })
  const newKey = async (request: object) => success(await gateway.call('POST', '/v1/keys', request))
  return { wiki, providers, gateway, newKey, project: (pages?: any) => newProject(gateway, wiki, pages) }
}

/** `draft` uses `policy`, which read a, and `order`, which read b. Then a changes, and `publish` is denied. */
export async function staleDraft(project: Awaited<ReturnType<typeof newProject>>) {
  const run = await project.newRun()
  const [policy, order] = [await run.step('policy', ['a']), await run.step('order', ['b'])]
  const draft = await run.step('draft', [], [policy, order])
  project.shelf.put('a', 'edited')
  const { decision } = (await run.tryStart('publish', [draft])).body
  return { run, policy, order, draft, decision, path: `/console/projects/${project.id}` }
}

/** Asks for pages as a browser would, and follows no redirect. */
export function visitor(url: string, cookie = '') {
  async function send(path: string, init: RequestInit) {
    const response = await fetch(url + path, { ...init, redirect: 'manual', headers: { cookie, ...init.headers } })
    const html = await response.text()
    const text = html
      .replace(/<\/?(bdi|strong|code|a)\b[^>]*>/g, '')
      .replace(/<[^>]+>/g, ' ')
      .replace(/ +/g, ' ')
    return { status: response.status, headers: response.headers, to: response.headers.get('location'), html, text }
  }
  return {
    cookie,
    get: (path: string) => send(path, {}),
    post: (path: string, form: Record<string, string> = {}, headers: Record<string, string> = { origin: url }) =>
      send(path, { method: 'POST', body: new URLSearchParams(form), headers }),
  }
}

export async function signIn(url: string, key = ADMIN_KEY) {
  const { headers } = await visitor(url).post('/console/sign-in', { key })
  return visitor(url, headers.get('set-cookie')!.split(';')[0])
}

/** On Postgres, `url` is a second replica, so that pages and gates go to different ones. */
export async function startReplicas(store: string) {
  const world = await startWorld({ store })
  const { dir, database } = world.gateway
  const { url } = store === 'sqlite' ? world.gateway : await startGateway({ dir, database, providers: world.providers })
  return { ...world, url }
}
