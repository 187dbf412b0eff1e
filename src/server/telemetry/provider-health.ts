import type { ReasonCode } from '../../protocol/reasons.js'
import type { GatewayEvents } from '../services.js'

const REMEMBERED_REQUESTS = 100

interface ProviderRequest {
  durationMs: number
  failure?: ReasonCode | undefined
}

interface ProviderLog {
  /** Oldest first. */
  recent: ProviderRequest[]
  total: number
  lastAtMs: number
  /** The value of `total` when a decision last found a source unavailable. A successful request can report that too. */
  unavailableAt: number
}

export interface Health {
  provider: string
  state: 'unused' | 'healthy' | 'unsteady' | 'failing'
  requests: number
  failures: number
  medianMs: number
  lastFailure: ReasonCode | undefined
  lastAtMs: number
}

/** The last few requests of this process to each provider. */
export class ProviderHealth {
  readonly #seen: Map<string, ProviderLog>

  constructor(events: GatewayEvents, providers: string[]) {
    this.#seen = new Map(
      providers.map((name) => [name, { recent: [], total: 0, lastAtMs: 0, unavailableAt: Number.NEGATIVE_INFINITY }]),
    )
    events.on('providerRequest', (request) => {
      const seen = this.#seen.get(request.provider)
      // One person who must sign in says nothing of the provider.
      if (!seen || request.failure === 'credentials_required') return
      if (seen.recent.push(request) > REMEMBERED_REQUESTS) seen.recent.shift()
      seen.total++
      seen.lastAtMs = Date.now()
    })
    events.on('decision', ({ decision }) => {
      for (const { code, source } of decision.reasons) {
        const seen = code === 'provider_unavailable' && source && this.#seen.get(source.provider)
        if (seen) seen.unavailableAt = seen.total
      }
    })
  }

  list(): Health[] {
    return [...this.#seen].map(([provider, { recent, total, lastAtMs, unavailableAt }]) => {
      const failed = recent.filter(({ failure }) => failure)
      const durations = recent.map(({ durationMs }) => durationMs).sort((a, b) => a - b)
      const steadiness = failed.length > 0 || total - unavailableAt < REMEMBERED_REQUESTS ? 'unsteady' : 'healthy'
      return {
        provider,
        state: total === 0 ? 'unused' : recent.at(-1)?.failure || unavailableAt === total ? 'failing' : steadiness,
        requests: recent.length,
        failures: failed.length,
        medianMs: Math.round(durations[(durations.length - 1) >> 1] ?? 0),
        lastFailure: failed.at(-1)?.failure,
        lastAtMs,
      }
    })
  }
}
