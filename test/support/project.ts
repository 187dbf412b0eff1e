import { randomUUID } from 'node:crypto'
import { expect } from 'vitest'
import { sha256 } from '../../src/protocol/digest.js'
import type { Answer, callerOf } from './gateway.js'
import { type Page, Shelf, type startWiki } from './wiki.js'

export { sha256 }

/** The body of a 2xx answer. */
export function success({ status, text, body }: Answer) {
  expect(status, text.slice(0, 500)).toBeLessThan(300)
  return body
}

/** The verdict of a gate that passed, or the sorted reasons of a denial (`code` or `code source`), or a refusal's code. */
export function outcome({ status, body }: Answer): string | string[] {
  if (status < 300) return body?.decision?.verdict ?? 'ok'
  if (body.code !== 'denied') return body.code
  expect(status).toBe(body.retryable ? 503 : 409)
  return body.decision.reasons.map(({ code, source }) => (source ? `${code} ${source.id}` : code)).sort()
}

export const redoOf = ({ body }: Answer): string[] => body.decision.redo.map(({ name }) => name)

/** A source of the provider `wiki`, unless it is one already. */
export const source = (id: string | object): any => (typeof id === 'string' ? { provider: 'wiki', id } : id)

const usesOf = (uses: any) =>
  uses === 'all' ? uses : uses.map((use) => (typeof use === 'string' ? { step: use } : use))

/** A new project. In `uses`, a string is a step's id. Assign `gateway` after a restart. */
export async function newProject(
  gateway: { call: ReturnType<typeof callerOf> },
  wiki?: Awaited<ReturnType<typeof startWiki>>,
  pages: Record<string, string | Page> = { a: 'first page', b: 'second page', c: 'third page' },
) {
  const id = `project-${randomUUID().slice(0, 8)}`
  const path = `/v1/projects/${id}`
  const shelf = wiki ? wiki.shelf(id) : new Shelf()
  for (const [name, page] of Object.entries(pages)) shelf.put(name, page)
  const post = (route: string, body: unknown = {}, init?: object) =>
    project.gateway.call('POST', path + route, body, init)
  const get = (route: string) => project.gateway.call('GET', path + route)
  const put = async (settings: object) => success(await project.gateway.call('PUT', path, settings))

  async function newRun(actor = 'alice', more: object = {}) {
    const { id } = success(await post('/runs', { actor, ...more })).run
    const run = {
      id,
      post: (route: string, body?: unknown, init?: object) => post(`/runs/${id}${route}`, body, init),
      gate: (uses: any, more: object = {}) => run.post('/gate', { uses: usesOf(uses), ...more }),
      filter: (uses: any[], more: object = {}) => run.post('/filter', { uses: usesOf(uses), ...more }),
      tryStart: (name: string, uses: any = [], more: object = {}) =>
        run.post('/steps', { name, uses: usesOf(uses), ...more }),
      start: async (name: string, uses: any = [], more: object = {}): Promise<string> =>
        success(await run.tryStart(name, uses, more)).step.id,
      read: (step: string, ...sources: any[]) => post(`/steps/${step}/read`, { sources: sources.map(source) }),
      items: async (...sources: any[]) => success(await run.post('/resolve', { sources: sources.map(source) })).items,
      attempt: (step: string, included: any[] = [], more: object = {}) =>
        post(`/steps/${step}/attempts`, { promptSha256: sha256('prompt'), included, ...more }),
      settle: (attempt: string, delivery = 'responded') => post(`/attempts/${attempt}/settle`, { delivery }),
      finish: (step: string, output = 'output', more: object = {}) =>
        post(`/steps/${step}/finish`, { outcome: 'succeeded', outputSha256: sha256(output), ...more }),
      discard: (...steps: string[]) => run.post('/discard', { steps }),
      /** A whole step that reads `sources`. Its output is its name. */
      async step(name: string, sources: any[] = [], uses: any = []) {
        const step = await run.start(name, uses)
        if (sources.length > 0) success(await run.read(step, ...sources))
        success(await run.finish(step, name))
        return step
      },
    }
    return run
  }

  const project = { id, path, gateway, shelf, post, get, put, newRun }
  await put({})
  return project
}
