// Every label comes from a closed set, from the configuration, or from a bounded set of projects that exist.
import { AggregatorRegistry, Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client'
import type { DecisionEvent } from '../../runmgr/runtime.js'
import type { Services } from '../services.js'

const MAX_PROJECTS = 100
/** No project can have this name. */
const OTHER_PROJECTS = '_other'
const BUCKETS_S = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 3]

let ofProcess: Registry | undefined

/** These watch the event loop and the collector, so they start with the first scrape and not before. */
function processMetrics(): Registry {
  if (ofProcess) return ofProcess
  ofProcess = new Registry()
  collectDefaultMetrics({ register: ofProcess })
  return ofProcess
}

export class Metrics {
  readonly #registry = new Registry()
  readonly #projects = new Set<string>()
  readonly #decisions = this.#counter('decisions_total', 'Decisions.', ['project', 'verdict', 'consumer'])
  readonly #reasons = this.#counter('reasons_total', 'Decisions that had a reason with this code.', ['project', 'code'])
  readonly #unrecorded = this.#counter('unrecorded_denials_total', 'Denials that are not in the store.', ['project'])
  readonly #sources = this.#counter('checked_sources_total', 'Sources that decisions covered.', ['project'])
  readonly #durations = this.#histogram('decision_duration_seconds', 'From arrival to verdict.', ['project'])
  readonly #requests = this.#counter('provider_requests_total', 'Requests to providers.', ['provider', 'outcome'])
  readonly #waits = this.#histogram('provider_request_duration_seconds', 'Time that providers took.', ['provider'])

  constructor({ events, runtime }: Services, providers: string[]) {
    const help = 'The deadline of a gate.'
    new Gauge({ name: 'source_recheck_deadline_seconds', help, registers: [this.#registry] }).set(
      runtime.deadlineMs / 1000,
    )
    for (const provider of providers) this.#requests.inc({ provider, outcome: 'ok' }, 0)
    events.on('decision', (event) => this.#count(event))
    events.on('providerRequest', ({ provider, durationMs, failure }) => {
      this.#requests.inc({ provider, outcome: failure ?? 'ok' })
      this.#waits.observe({ provider }, durationMs / 1000)
    })
  }

  /** Providers and the process serve all projects, so a key that is limited to `projects` sees neither. */
  async text(projects: string[] | undefined): Promise<string> {
    if (!projects) return Registry.merge([this.#registry, processMetrics()]).metrics()
    const own = (await this.#registry.getMetricsAsJSON()).map((metric) => ({
      ...metric,
      values: metric.values.filter(({ labels }) => projects.includes(String(labels.project ?? ''))),
    }))
    return AggregatorRegistry.aggregate([own.filter(({ values }) => values.length > 0)]).metrics()
  }

  #count({ project: id, decision }: DecisionEvent): void {
    // A denial that was not recorded may name any project: it can come before the key is checked.
    if (decision.id !== null && this.#projects.size < MAX_PROJECTS) this.#projects.add(id)
    const project = this.#projects.has(id) ? id : OTHER_PROJECTS
    const { verdict, consumer, reasons } = decision
    this.#decisions.inc({ project, verdict, consumer })
    this.#sources.inc({ project }, decision.checkedSources)
    this.#durations.observe({ project }, decision.durationMs / 1000)
    if (reasons.length === 0) return
    for (const code of new Set(reasons.map(({ code }) => code))) this.#reasons.inc({ project, code })
    if (decision.id === null) this.#unrecorded.inc({ project })
  }

  #counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name: `source_recheck_${name}`, help, labelNames, registers: [this.#registry] })
  }

  #histogram(name: string, help: string, labelNames: string[]): Histogram {
    const settings = { name: `source_recheck_${name}`, help, labelNames, buckets: BUCKETS_S }
    return new Histogram({ ...settings, registers: [this.#registry] })
  }
}
