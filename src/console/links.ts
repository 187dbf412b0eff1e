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

/** Ids hold nothing that a path would have to encode. A source goes in the query, also for a form: a field would change its line ends. */
export function linksOf(project: string) {
  const base = `${HOME}/projects/${project}`
  return {
    overview: (query: Query = {}) => withQuery(base, query),
    decisions: (query: Query = {}) => withQuery(`${base}/decisions`, query),
    decision: (id: string) => `${base}/decisions/${id}`,
    runs: (query: Query = {}) => withQuery(`${base}/runs`, query),
    run: (id: string) => `${base}/runs/${id}`,
    step: (id: string) => `${base}/steps/${id}`,
    proof: (id: string) => `${base}/steps/${id}/proof`,
    source: ({ provider, id }: Source) => withQuery(`${base}/source`, { provider, id }),
    revocations: (query: Query = {}) => withQuery(`${base}/revocations`, query),
    lift: (id: string) => `${base}/revocations/${id}/lift`,
    find: `${base}/find`,
  }
}

export type Links = ReturnType<typeof linksOf>
