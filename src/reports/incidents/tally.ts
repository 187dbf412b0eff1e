// Adds up what decisions found, so that a run, a person or an output counts once however often it was hit. Pure.
import type { Incident, IncidentReport, IncidentSum } from '../../protocol/incidents.js'
import type { ReasonCode } from '../../protocol/reasons.js'
import { timeText } from '../../runmgr/request/views.js'
import type { ListedDecision } from '../../store/queries/reports/decisions.js'
import type { IncidentKey } from './keys.js'

const MAX_INCIDENTS = 200
const MAX_NAMED = 10

type Seen = Pick<ListedDecision, 'id' | 'verdict' | 'runId' | 'createdAt'> & { actor: string | undefined }

const some = (names: Set<string>) => {
  const first = names.values()
  return {
    count: names.size,
    newest: Array.from({ length: Math.min(names.size, MAX_NAMED) }, () => `${first.next().value}`),
  }
}

/** It is given the decisions newest first. */
class Harm {
  readonly incidents = new Set<string>()
  readonly outputs = new Set<string>()
  readonly #runs = new Set<string>()
  readonly #actors = new Set<string>()
  readonly #verdicts = { allow: 0, deny: 0, would_deny: 0, filtered: 0 }
  oldest: Seen | undefined

  add(seen: Seen, incident: string, outputs: string[]): void {
    if (seen !== this.oldest) this.#verdicts[seen.verdict]++
    this.oldest = seen
    this.incidents.add(incident)
    if (seen.runId !== null) this.#runs.add(seen.runId)
    if (seen.actor !== undefined) this.#actors.add(seen.actor)
    for (const output of outputs) this.outputs.add(output)
  }

  show(): Omit<IncidentSum, 'incidents'> {
    const { deny: denied, would_deny: wouldDeny, filtered } = this.#verdicts
    return {
      denied,
      wouldDeny,
      filtered,
      runs: some(this.#runs),
      actors: some(this.#actors),
      outputs: some(this.outputs),
    }
  }

  sum(): IncidentSum {
    return { incidents: this.incidents.size, ...this.show() }
  }
}

function harmOf<Key>(harms: Map<Key, Harm>, key: Key): Harm {
  const harm = harms.get(key) ?? new Harm()
  harms.set(key, harm)
  return harm
}

const mostFirst = <Key>(harms: Map<Key, Harm>) => [...harms].sort((a, b) => b[1].incidents.size - a[1].incidents.size)

export class Tally {
  readonly #total = new Harm()
  readonly #byReason = new Map<ReasonCode, Harm>()
  readonly #byProvider = new Map<string, Harm>()
  readonly #incidents = new Map<string, { key: IncidentKey; newest: Seen; harm: Harm }>()

  /**
   * `hits` are a decision's incidents, each with the steps that hold its fault, and `stale` all outputs that it found
   * stale. A decision does not say which of those came from which fault, so they count where all its incidents do.
   */
  add(
    seen: Seen,
    hits: Map<string, { key: IncidentKey; steps: string[] }>,
    stale: string[],
    isWanted: (key: IncidentKey) => boolean,
  ): void {
    const times = new Map<Harm, number>()
    for (const [name, { key, steps }] of hits) {
      if (!isWanted(key)) continue
      const incident = this.#incidents.get(name) ?? { key, newest: seen, harm: new Harm() }
      this.#incidents.set(name, incident)
      const ofProvider = key.provider === undefined ? [] : [harmOf(this.#byProvider, key.provider)]
      for (const harm of [incident.harm, harmOf(this.#byReason, key.reason), ...ofProvider, this.#total]) {
        harm.add(seen, name, steps)
        if (steps.length > 0) times.set(harm, (times.get(harm) ?? 0) + 1)
      }
    }
    const held = [...hits.values()].filter(({ steps }) => steps.length > 0).length
    for (const [harm, count] of times) if (count === held) for (const output of stale) harm.outputs.add(output)
  }

  show(): Pick<IncidentReport, 'total' | 'byReason' | 'byProvider' | 'incidents'> {
    const worst = [...this.#incidents.values()].sort((a, b) => b.harm.outputs.size - a.harm.outputs.size)
    return {
      total: this.#total.sum(),
      byReason: mostFirst(this.#byReason).map(([reason, harm]) => ({ reason, ...harm.sum() })),
      byProvider: mostFirst(this.#byProvider).map(([provider, harm]) => ({ provider, ...harm.sum() })),
      incidents: worst.slice(0, MAX_INCIDENTS).map(
        ({ key, newest, harm }): Incident => ({
          ...key,
          firstAt: timeText((harm.oldest ?? newest).createdAt),
          lastAt: timeText(newest.createdAt),
          decision: newest.id,
          ...harm.show(),
        }),
      ),
    }
  }
}
