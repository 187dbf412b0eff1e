import type { Answer } from '../../../support/gateway.js'
import type { Cluster } from './cluster.js'
import { measureNoise } from './noise.js'

const HANG_MS = 10_000
/** How long after the deadline the contract lets a denial be sent. */
const GRACE_MS = 250
/** The contract counts from the handler. This is for the way there and back. */
const TRAVEL_MS = 100
/** Noise excuses no more than this, so that a wait for the store's own time-out (3 s or more) always shows. */
const MAX_EXCUSE_MS = 1500

export interface Exchange {
  replica: number
  sentMs: number
  endedMs: number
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

/** Keeps every request to one project, and measures the machine's noise meanwhile. */
export class Traffic {
  readonly exchanges: Exchange[] = []
  /** If set, callers hang up after this many milliseconds. */
  patienceMs?: () => number
  /** Replicas that the test has paused, and whose answers may therefore be late. */
  readonly paused = new Set<number>()
  readonly #noise = measureNoise()

  constructor(
    private readonly cluster: Cluster,
    private readonly path: string,
  ) {}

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

  late(): string[] {
    return this.exchanges.flatMap((exchange) => {
      const { replica, route, codes, sentMs, endedMs } = exchange
      const [tookMs, limitMs] = [endedMs - sentMs, this.#limitMs(exchange)].map(Math.round)
      const isLate = tookMs > limitMs && !this.paused.has(replica)
      return isLate ? `replica ${replica} ${route}: ${codes} after ${tookMs} ms, not ${limitMs}` : []
    })
  }

  stop() {
    return this.#noise.stop()
  }

  /** Noise can delay a request's arrival, and its answer once the deadline has passed. It moves no deadline. */
  #limitMs({ route, sentMs, endedMs }: Exchange): number {
    // The configured deadline is for checks. All else has 3 seconds.
    const deadlineMs = /\/(gate|filter|steps|attempts|read|resolve)$/.test(route) ? this.cluster.deadlineMs : 3000
    const lostMs = this.#noise.lostMs([sentMs, sentMs + GRACE_MS], [sentMs + deadlineMs, endedMs])
    return deadlineMs + GRACE_MS + TRAVEL_MS + Math.min(MAX_EXCUSE_MS, lostMs)
  }
}
