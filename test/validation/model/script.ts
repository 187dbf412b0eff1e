// A history as the model plays it: each request with the answer that the gateway must give, and each outside event.
import * as gates from './gates.js'
import * as lifecycle from './lifecycle.js'
import * as reading from './reading.js'
import {
  type Attempt,
  type Item,
  type Mutation,
  type Providers,
  type Run,
  type Source,
  State,
  type Step,
} from './state.js'

export type Line =
  | { method: string; path: string; body?: any; expected: any }
  | { pages: State['pages']; outage: State['outage'] }
  | { restart: Providers }
  | { lift: number }
  | { hold: { path: string; body: object } }
  | { release: 'allowed' | 'refused' }

const runRoutes = { ...lifecycle, ...gates, ...reading, steps: gates.start }
const stepRoutes = {
  read: reading.read,
  attempts: gates.attempt,
  writes: reading.write,
  mutations: reading.startMutation,
  finish: lifecycle.finish,
}
const attemptRoutes = { evidence: reading.evidence, settle: lifecycle.settle }

export class Script {
  state = new State()
  lines: Line[] = []
  /** All that was ever handed out, for later manifests. */
  items: Item[] = []
  #ids = 0

  newId = (prefix: string) => `${prefix}${++this.#ids}`

  #ask(method: string, path: string, body: any, expected: any) {
    this.lines.push({ method, path, body, expected })
    this.items.push(...(expected.items ?? []))
    return expected
  }

  createRun = (body: any) => this.#ask('POST', '/runs', body, lifecycle.createRun(this.state, body))

  inRun = (run: Run, route: 'steps' | 'gate' | 'filter' | 'resolve' | 'discard' | 'end' | 'halt', body: any = {}) =>
    this.#ask('POST', `/runs/${run.id}/${route}`, body, runRoutes[route](this.state, run, body))

  inStep = (step: Step, route: keyof typeof stepRoutes, body: any) =>
    this.#ask('POST', `/steps/${step.id}/${route}`, body, stepRoutes[route](this.state, step, body))

  inAttempt = (attempt: Attempt, route: keyof typeof attemptRoutes, body: any) =>
    this.#ask('POST', `/attempts/${attempt.id}/${route}`, body, attemptRoutes[route](this.state, attempt, body))

  /** The gateway chooses a mutation's id, so the path holds its number. */
  endMutation = (mutation: Mutation) =>
    this.#ask(
      'POST',
      `/mutations/#${this.state.mutations.indexOf(mutation)}/end`,
      {},
      reading.endMutation(this.state, mutation),
    )

  listSteps = (run: Run) =>
    this.#ask('GET', `/runs/${run.id}/steps?limit=1000`, undefined, lifecycle.listSteps(this.state, run))

  impact(source: Source) {
    const path = `/impact?provider=${source.provider}&id=${source.id}&limit=1000`
    this.#ask('GET', path, undefined, lifecycle.impact(this.state, source))
  }

  erase = (actor: string) => this.#ask('POST', '/erase', { actor }, lifecycle.erase(this.state, { actor }))

  configure(settings: object) {
    Object.assign(this.state.project, settings)
    this.#ask('PUT', '', settings, { status: 200 })
  }

  newEpoch() {
    this.state.project.epoch++
    this.#ask('POST', '/epoch', {}, { status: 200 })
  }

  revoke(body: object) {
    if (this.state.revocations.some((it) => JSON.stringify(it) === JSON.stringify(body))) return
    this.state.revocations.push(body)
    this.#ask('POST', '/revocations', body, { status: 201 })
  }

  lift(index: number) {
    this.state.revocations.splice(index, 1)
    this.lines.push({ lift: index })
  }

  /** Changes what the provider serves. */
  outside(change: (state: State) => unknown) {
    change(this.state)
    this.lines.push({ pages: structuredClone(this.state.pages), outage: this.state.outage })
  }

  restart(providers: Providers) {
    this.state.providers = providers
    this.lines.push({ restart: providers })
  }
}
