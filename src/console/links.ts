import type { Source } from '../protocol/types.js'

export const HOME = '/console'
export const SIGN_IN = `${HOME}/sign-in`
export const SIGN_OUT = `${HOME}/sign-out`

type Query = Record<string, string | number | undefined>

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]): [string, string][] =>
    value === undefined ? [] : [[name, String(value)]],
  )
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given)}`
}

/** Only a page of the console: a link must not lead anywhere else after a key has been typed, or a form sent. */
export const pageOrNone = (path = ''): string | undefined =>
  /^\/console\/projects(\/[A-Za-z0-9][\w.:@-]*)+\/?(\?[!-~]*)?$/.test(path) ? path : undefined

/** Ids hold nothing that a path would have to encode. A source goes in the query, also for a form: a field would change its line ends. */
export function linksOf(project: string) {
  const base = `${HOME}/projects/${project}`
  return {
    overview: (query: Query = {}) => withQuery(base, query),
    incidents: (query: Query = {}) => withQuery(`${base}/incidents`, query),
    enforce: (query: Query) => withQuery(`${base}/enforce`, query),
    decisions: (query: Query = {}) => withQuery(`${base}/decisions`, query),
    decision: (id: string) => `${base}/decisions/${id}`,
    runs: (query: Query = {}) => withQuery(`${base}/runs`, query),
    run: (id: string) => `${base}/runs/${id}`,
    step: (id: string) => `${base}/steps/${id}`,
    proof: (id: string) => `${base}/steps/${id}/proof`,
    halt: (id: string) => `${base}/runs/${id}/halt`,
    sources: (query: Query = {}) => withQuery(`${base}/sources`, query),
    source: ({ provider, id }: Source) => withQuery(`${base}/source`, { provider, id }),
    actor: (name: string) => withQuery(`${base}/actor`, { name }),
    erasure: (name: string) => withQuery(`${base}/actor/erasure`, { name }),
    revocations: (query: Query = {}) => withQuery(`${base}/revocations`, query),
    lift: (id: string, back: string) => withQuery(`${base}/revocations/${id}/lift`, { back }),
    find: `${base}/find`,
  }
}

export type Links = ReturnType<typeof linksOf>
