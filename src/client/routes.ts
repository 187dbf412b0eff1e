import type { FilterResult, Reply } from '../protocol/types.js'
import type { Audience } from './audience.js'
import type { Claim, Claims } from './claims.js'
import type { FailureReports } from './failures.js'
import type { Send } from './transport.js'
import type { Consumer, Decision, Item, OnChange, Query, Reason, Ref, Source, StepRecord } from './types.js'

export const MAX_LIST_ENTRIES = 1000

/** A list in parts that one request can take. An empty list is one empty part. */
export function parts<T>(list: readonly T[]): [T[], ...T[][]] {
  const rest: T[][] = []
  for (let at = MAX_LIST_ENTRIES; at < list.length; at += MAX_LIST_ENTRIES) {
    rest.push(list.slice(at, at + MAX_LIST_ENTRIES))
  }
  return [list.slice(0, MAX_LIST_ENTRIES), ...rest]
}

// Browsers have `crypto.randomUUID` on HTTPS pages only.
export const newId = (): string =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, '0')).join('')

export const passes = ({ decision }: { decision: Decision }): boolean =>
  decision.verdict === 'allow' || decision.verdict === 'would_deny'

export const sourceOf = ({ provider, id }: Source): Source => ({ provider, id })

export const sourceKey = ({ provider, id }: Source): string => `${provider} ${id}`

/** Lets an Item stand for a Ref: the gateway refuses unknown fields. */
const refOf = ({ provider, id, range, quote, sourceHash, passage }: Ref): Ref => ({
  provider,
  id,
  range: range && { ...range },
  quote,
  sourceHash,
  passage,
})

type Signal = AbortSignal | undefined

export interface StartRequest {
  id: string
  name: string
  consumer: Consumer | undefined
  uses: Claims
  onChange: OnChange | undefined
  audience?: Audience
}

/** For whom, and for what, a gate is asked. */
export interface Purpose {
  consumer?: Consumer | undefined
  audience?: Audience
}

/** The routes of one run, for lists of any length. Each says what a success must look like. */
export class Routes {
  private readonly path: string

  constructor(
    readonly send: Send,
    readonly failures: FailureReports,
    readonly run: string,
  ) {
    this.path = `/runs/${run}`
  }

  /** Two clients may reach one gateway. Taking them for two costs a further gate, and loses nothing. */
  isSameRun(other: Routes): boolean {
    return this.send === other.send && this.run === other.run
  }

  /** Before a gate: the gateway must know what the failed steps that it covers had seen. */
  private async reportFailuresIn(claims: Claims): Promise<void> {
    if (claims === 'all' || claims.some(({ unfinished }) => unfinished)) await this.failures.resend()
  }

  /** Sent again for a step that is open, it passes the gate again. */
  async start(body: StartRequest, signal: Signal, isRepeat = false): Promise<Decision> {
    await this.reportFailuresIn(body.uses)
    const { decision } = await this.send<Reply<'startedStep'>>({
      path: `${this.path}/steps`,
      body,
      signal,
      accepts: (reply) => passes(reply) && reply.step.id === body.id,
      ...(!isRepeat && { undo: { path: `/steps/${body.id}/finish`, body: { outcome: 'failed' } } }),
    })
    return decision
  }

  async gate(claims: Claims, step: string | undefined, { consumer, audience }: Purpose, signal: Signal) {
    const ask = async (uses: Claims): Promise<Decision> => {
      const body = { consumer, uses, step, audience }
      return (await this.send<Reply<'decision'>>({ path: `${this.path}/gate`, body, signal, accepts: passes })).decision
    }
    await this.reportFailuresIn(claims)
    if (claims === 'all') return ask(claims)
    const [first, ...rest] = parts(claims)
    let decision = await ask(first)
    for (const uses of rest) {
      const next = await ask(uses)
      if (decision.verdict === 'allow') decision = next
    }
    return decision
  }

  async filter(
    claims: readonly Claim[],
    asked: { step?: string; onChange?: 'reread'; audience?: Audience },
    signal: Signal,
  ): Promise<Map<Claim, FilterResult>> {
    const all = new Map<Claim, FilterResult>()
    await this.reportFailuresIn(claims)
    for (const uses of parts(claims)) {
      const { results } = await this.send<Reply<'filter'>>({
        path: `${this.path}/filter`,
        body: { uses, ...asked },
        signal,
        accepts: (reply) =>
          passes(reply) &&
          reply.results.length === uses.length &&
          reply.results.every(({ reasons }) => Array.isArray(reasons)),
      })
      for (const [index, claim] of uses.entries()) all.set(claim, results[index] as FilterResult)
    }
    return all
  }

  async resolve(query: Query, audience: Audience, signal: Signal): Promise<Reply<'resolve'>> {
    const all: Reply<'resolve'> = { items: [], references: [], rejected: [] }
    for (const part of 'sources' in query ? parts(query.sources.map(refOf)).map((sources) => ({ sources })) : [query]) {
      const reply = await this.send<Reply<'resolve'>>({
        path: `${this.path}/resolve`,
        body: { ...part, audience },
        signal,
        accepts: ({ items, references, rejected }) => [items, references, rejected].every(Array.isArray),
      })
      all.items.push(...reply.items)
      all.references.push(...reply.references)
      all.rejected.push(...reply.rejected)
    }
    return all
  }

  async read(step: string, refs: readonly Ref[], partial: boolean, signal: Signal) {
    const all: { items: Item[]; rejected: Reason[] } = { items: [], rejected: [] }
    for (const sources of refs.length > 0 ? parts(refs.map(refOf)) : []) {
      const reply = await this.send<Reply<'read'>>({
        path: `/steps/${step}/read`,
        body: { sources, partial },
        signal,
        accepts: ({ items, rejected }) =>
          [items, rejected].every(Array.isArray) && (partial || (items.length > 0 && rejected.length === 0)),
      })
      all.items.push(...reply.items)
      all.rejected.push(...reply.rejected)
    }
    return all
  }

  async announce(step: string, source: Source, sourceHash: string | null, signal: Signal): Promise<void> {
    const body = { source: sourceOf(source), sourceHash }
    await this.send<Reply<'write'>>({ path: `/steps/${step}/writes`, body, signal, accepts: ({ write }) => !!write })
  }

  async startMutation(
    step: string,
    body: { sources: Source[] } | { provider: string },
    signal: Signal,
  ): Promise<string> {
    const accepts = ({ mutation }: Reply<'mutation'>) => /^\w+$/.test(mutation.id)
    return (await this.send({ path: `/steps/${step}/mutations`, body, signal, accepts })).mutation.id
  }

  /** Takes no signal: what was edited before an abort is an own edit all the same. */
  endMutation(id: string): Promise<Reply<'endedMutation'>> {
    const accepts = ({ changed, deleted }: Reply<'endedMutation'>) => [changed, deleted].every(Array.isArray)
    return this.send({ path: `/mutations/${id}/end`, body: {}, accepts })
  }

  /** Takes no signal: the work is done, and the record should say so. */
  async finish(id: string, body: object): Promise<StepRecord> {
    const accepts = ({ step }: Reply<'step'>) => step.id === id && step.status !== 'open'
    return (await this.send({ path: `/steps/${id}/finish`, body, accepts })).step
  }

  async steps(signal: Signal): Promise<StepRecord[]> {
    const all: StepRecord[] = []
    let cursor: string | null = null
    do {
      const page: Reply<'steps'> = await this.send<Reply<'steps'>>({
        path: `${this.path}/steps?limit=${MAX_LIST_ENTRIES}${cursor ? `&cursor=${encodeURIComponent(cursor)}` : ''}`,
        signal,
        accepts: ({ steps, next }) => Array.isArray(steps) && (next === null || next !== cursor),
      })
      all.push(...page.steps)
      cursor = page.next
    } while (cursor)
    return all
  }

  async discard(ids: readonly string[], signal: Signal): Promise<string[]> {
    const all = new Set<string>()
    for (const steps of ids.length > 0 ? parts(ids) : []) {
      const accepts = ({ discarded }: Reply<'discard'>) => Array.isArray(discarded)
      const { discarded } = await this.send({ path: `${this.path}/discard`, body: { steps }, signal, accepts })
      for (const id of discarded) all.add(id)
    }
    return [...all]
  }

  async end(signal: Signal): Promise<void> {
    const accepts = ({ run }: Reply<'run'>) => run.id === this.run && run.status !== 'running'
    await this.send({ path: `${this.path}/end`, body: {}, signal, accepts })
  }
}
