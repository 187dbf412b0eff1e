import { setTimeout as sleep } from 'node:timers/promises'
import type { Answer } from '../../../support/gateway.js'
import type { Cluster } from './cluster.js'

const PROBE_PAUSE_MS = 40
const MAX_PROBES = 10_000
const HANG_MS = 10_000
/** The contract's 250 ms, and as much again for the way there and back. */
const GRACE_MS = 500

interface Span {
  replica: number
  sentMs: number
  endedMs: number
}

export interface Exchange extends Span {
  route: string
  /** Absent if the connection failed, or the caller left. */
  answer?: Answer
  /** `allow`, `ok`, `no_answer`, the codes of a denial's reasons, or a refusal's code. */
  codes: string[]
}

function codesOf(answer?: Answer): string[] {
  if (!answer) return ['no_answer']
  if (answer.status < 300) return [answer.body.decision?.verdict ?? 'ok']
  return answer.body.decision?.reasons.map(({ code }) => code) ?? [answer.body.code]
}

/** Keeps every request to one project, and probes how responsive each replica is meanwhile. */
export class Traffic {
  readonly exchanges: Exchange[] = []
  /** If set, callers hang up after this many milliseconds. */
  patienceMs?: () => number
  /** A stall excuses no more than this, so that a wait for the store's own time-out (3 s or more) always shows. */
  maxExcuseMs = 1400
  #probes: Span[] = []
  #isStopped = false
  #probing: Promise<unknown>

  constructor(
    private readonly cluster: Cluster,
    private readonly path: string,
  ) {
    this.#probing = Promise.all([this.#probe(0), this.#probe(1)])
  }

  async post(replica: number, route: string, body: object): Promise<Exchange> {
    const sentMs = performance.now()
    const signal = AbortSignal.timeout(this.patienceMs?.() ?? HANG_MS)
    const answer = await this.cluster.replicas[replica]
      .call('POST', this.path + route, body, { signal })
      .catch(() => undefined)
    const exchange = { replica, route, sentMs, endedMs: performance.now(), answer, codes: codesOf(answer) }
    this.exchanges.push(exchange)
    return exchange
  }

  /** The longest that a probe waited meanwhile. */
  stallMs({ replica, sentMs, endedMs }: Span): number {
    const stalls = this.#probes
      .filter((probe) => probe.replica === replica && probe.endedMs > sentMs && probe.sentMs < endedMs)
      .map((probe) => probe.endedMs - probe.sentMs - PROBE_PAUSE_MS)
    return Math.max(0, ...stalls)
  }

  /** By when a request must have its answer. A busy machine delays the probes as much as the request. */
  limitMs(span: Span & { route?: string }): number {
    // The configured deadline is for checks. All else has 3 seconds.
    const isCheck = !span.route || /\/(gate|filter|steps|attempts|read|resolve)$/.test(span.route)
    return (isCheck ? this.cluster.deadlineMs : 3000) + GRACE_MS + Math.min(this.maxExcuseMs, 3 * this.stallMs(span))
  }

  late(): string[] {
    return this.exchanges.flatMap((exchange) => {
      const { replica, route, codes, sentMs, endedMs } = exchange
      const [tookMs, limitMs] = [endedMs - sentMs, this.limitMs(exchange)].map(Math.round)
      return tookMs > limitMs ? `replica ${replica} ${route}: ${codes} after ${tookMs} ms, not ${limitMs}` : []
    })
  }

  async stop() {
    this.#isStopped = true
    await this.#probing
  }

  async #probe(replica: number) {
    for (let count = 0; count < MAX_PROBES && !this.#isStopped; count++) {
      const sentMs = performance.now()
      await sleep(PROBE_PAUSE_MS)
      const signal = AbortSignal.timeout(HANG_MS)
      await this.cluster.replicas[replica].call('GET', '/healthz', undefined, { signal }).catch(() => {})
      this.#probes.push({ replica, sentMs, endedMs: performance.now() })
    }
  }
}
