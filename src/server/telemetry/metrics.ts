// Every label comes from a closed set, from the configuration, or from a bounded set of projects that exist.
import { setTimeout as sleep } from 'node:timers/promises'
import { AggregatorRegistry, Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client'
import { reasonCodes } from '../../protocol/reasons.js'
import { consumerSchema, decisionSchema, excuseSchema } from '../../protocol/shapes.js'
import { listProjectIds } from '../../runmgr/admin/projects.js'
import type { DecisionEvent, Runtime } from '../../runmgr/request/runtime.js'
import type { Services } from '../services.js'

const MAX_PROJECTS = 100
/** No project can have this name. */
const OTHER_PROJECTS = '_other'
const BUCKETS_S = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 3]
/** A scrape matters most when the store is down, so it does not wait long for it. */
const STORE_PATIENCE_MS = 1000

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
  readonly #runtime: Runtime
  readonly #projects = new Set<string>()
  readonly #decisions = this.#counter('decisions_total', 'Decisions.', ['project', 'verdict', 'consumer'])
  readonly #reasons = this.#counter('reasons_total', 'Decisions that had a reason with this code.', ['project', 'code'])
  readonly #notices = this.#counter('notices_total', 'Decisions that had a notice with this code.', ['project', 'code'])
  readonly #dropped = this.#counter('dropped_outputs_total', 'Outputs that filters found stale.', ['project'])
  readonly #excuses = this.#counter('excuses_total', 'Decisions that let a changed source pass in this way.', [
    'project',
    'by',
  ])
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
    this.#runtime = runtime
    this.#startAtZero(OTHER_PROJECTS)
    for (const provider of providers) {
      for (const outcome of ['ok', ...reasonCodes]) this.#requests.inc({ provider, outcome }, 0)
      this.#waits.zero({ provider })
    }
    events.on('decision', (event) => this.#count(event))
    events.on('providerRequest', ({ provider, durationMs, failure }) => {
      this.#requests.inc({ provider, outcome: failure ?? 'ok' })
      this.#waits.observe({ provider }, durationMs / 1000)
    })
  }

  /** Providers and the process serve all projects, so a key that is limited to `projects` sees neither. */
  async text(projects: string[] | undefined): Promise<string> {
    await Promise.race([
      this.#labelStoredProjects().catch(() => {}),
      sleep(STORE_PATIENCE_MS, undefined, { ref: false }),
    ])
    if (!projects) return Registry.merge([this.#registry, processMetrics()]).metrics()
    const own = (await this.#registry.getMetricsAsJSON()).map((metric) => ({
      ...metric,
      values: metric.values.filter(({ labels }) => projects.includes(String(labels.project ?? ''))),
    }))
    return AggregatorRegistry.aggregate([own.filter(({ values }) => values.length > 0)]).metrics()
  }

  /** `rate()` misses all that a counter had when it was first scraped. */
  #startAtZero(project: string): void {
    for (const verdict of decisionSchema.shape.verdict.options)
      for (const consumer of consumerSchema.options) this.#decisions.inc({ project, verdict, consumer }, 0)
    for (const code of reasonCodes)
      for (const counter of [this.#reasons, this.#notices]) counter.inc({ project, code }, 0)
    for (const by of excuseSchema.shape.by.options) this.#excuses.inc({ project, by }, 0)
    this.#dropped.inc({ project }, 0)
    this.#unrecorded.inc({ project }, 0)
    this.#sources.inc({ project }, 0)
    this.#durations.zero({ project })
  }

  #label(project: string): void {
    if (this.#projects.has(project) || this.#projects.size === MAX_PROJECTS) return
    this.#projects.add(project)
    this.#startAtZero(project)
  }

  /** Gives every stored project its series. With too many projects, only the first to make a decision get theirs. */
  async #labelStoredProjects(): Promise<void> {
    if (this.#projects.size === MAX_PROJECTS) return
    const stored = await listProjectIds(this.#runtime, MAX_PROJECTS + 1)
    if (stored.length <= MAX_PROJECTS) for (const project of stored) this.#label(project)
  }

  #count({ project: id, decision }: DecisionEvent): void {
    // A denial that was not recorded may name any project: it can come before the key is checked.
    if (decision.id !== null) this.#label(id)
    const project = this.#projects.has(id) ? id : OTHER_PROJECTS
    const { verdict, consumer, reasons, notices = [], dropped, excused = [] } = decision
    this.#decisions.inc({ project, verdict, consumer })
    this.#sources.inc({ project }, decision.checkedSources)
    this.#durations.observe({ project }, decision.durationMs / 1000)
    for (const code of new Set(notices.map(({ code }) => code))) this.#notices.inc({ project, code })
    if (dropped) this.#dropped.inc({ project }, dropped.length)
    for (const by of new Set(excused.map(({ by }) => by))) this.#excuses.inc({ project, by })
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
