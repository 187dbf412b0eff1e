// What the model knows. It shares no code with the product: every parent is listed, and nothing is indexed or cached.
import { createHash } from 'node:crypto'

export const hash = (text: string) => createHash('sha256').update(text).digest('hex')

export interface Source {
  provider: string
  id: string
}

export interface Item extends Source {
  revision: string
  sourceHash: string
  inputSha256: string
  range?: { start: number; end: number }
  /** The gateway's token is opaque, so the model says only whether there is one. */
  passage?: true
}

/** With no `version`, only the right to read counts. */
export interface Receipt {
  source: Source
  version?: Item
  match?: string
}

export interface Run {
  id: string
  actor: string
  origin: string
  status: string
}

export interface Step {
  id: string
  run: Run
  name: string
  request: any
  status: string
  epoch: number
  output?: string
  finishedWith?: string
  isErased?: boolean
  parents: Set<Step>
  overlaps: Set<Step>
  receipts: Receipt[]
  links: { source: Source; from: string | null; to: string | null; actor: string; isObserved?: true }[]
  /** The codes of bad uses that observe mode let through. */
  stains: Set<string>
  /** An erased member is `?`. */
  audience: string[]
}

export interface Attempt {
  id: string
  step: Step
  request: any
  delivery: string
}

export interface Mutation {
  step: Step
  before: { source: Source; page: Page | undefined }[]
  changed?: string[]
}

export interface Page {
  text: string
  revision?: string
  only?: string[]
  status?: string
}

export type Providers = Record<string, { match: string; writable?: boolean }>

export const keyOf = ({ provider, id }: Source) => `${provider}/${id}`

export const texts = [
  'one page',
  'two pages',
  'one leaf',
  'top\none page',
  'one page\r\nend\n',
  'one page\none page',
  'top\none page\nend',
  'one\n page',
]

export const firstPages = (): Record<string, Page> => ({
  a: { text: 'one page' },
  b: { text: 'one page', revision: '1' },
  c: { text: 'top\none page' },
  d: { text: 'one leaf', only: ['alice'] },
})

export const firstProviders = (): Providers => ({
  wiki: { match: 'exact', writable: true },
  feed: { match: 'access' },
  kb: { match: 'passage', writable: true },
})

export class State {
  project = { status: 'active', mode: 'enforce', epoch: 1, enforce: [] as string[] }
  providers = firstProviders()
  pages = firstPages()
  /** Provider-wide: the answer to every request while it lasts. */
  outage?: 'provider_unavailable' | 'provider_invalid' | 'provider_unsupported'
  revocations: { source?: Source; actor?: string }[] = []
  runs: Run[] = []
  steps: Step[] = []
  attempts: Attempt[] = []
  mutations: Mutation[] = []
  /** The ways in which a changed source has passed, so that a test can see that histories reach them. */
  excuses = new Set<string>()

  run = (id: string) => this.runs.find((run) => run.id === id)
  step = (id: string) => this.steps.find((step) => step.id === id)
  attempt = (id: string) => this.attempts.find((attempt) => attempt.id === id)
  stepsOf = (run: Run) => this.steps.filter((step) => step.run === run)

  /** The page as this actor would get it now, or the code of what stands in the way. */
  look(source: Source, actor: string): Page | string {
    if (this.revocations.some((it) => it.source && keyOf(it.source) === keyOf(source))) return 'source_revoked'
    if (!this.providers[source.provider]) return 'provider_unknown'
    if (this.outage) return this.outage
    const page = this.pages[source.id]
    if (!page) return 'source_missing'
    if (page.only && !page.only.includes(actor)) return 'source_forbidden'
    if (page.status === 'unreadable') return 'source_unreadable'
    if (page.status === 'unavailable') return 'provider_unavailable'
    return page
  }
}

/** The texts are ASCII, so a character is a byte. */
export function itemOf({ provider, id }: Source, { text, revision }: Page, range?: Item['range']): Item {
  const part = range ? text.slice(range.start, range.end) : text
  const item = { provider, id, revision: revision ?? hash(text), sourceHash: hash(text), inputSha256: hash(part) }
  return range ? { ...item, range } : item
}

/** These steps and all their ancestors. An erased one is not followed. */
export function lineageOf(steps: Iterable<Step>): Set<Step> {
  const found = new Set(steps)
  for (const step of found) for (const parent of step.parents) if (!parent.isErased) found.add(parent)
  return found
}
