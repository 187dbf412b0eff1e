import type { EventEmitter } from 'node:events'
import type { Logger } from 'pino'
import type { Ledger } from '../ledger/ledger.js'
import type { ReasonCode } from '../protocol/reasons.js'
import type { DecisionEvent, Runtime } from '../runmgr/request/runtime.js'

export type GatewayEvents = EventEmitter<{
  connection: []
  decision: [DecisionEvent]
  providerRequest: [{ provider: string; durationMs: number; failure?: ReasonCode | undefined }]
}>

/** What the routes are served from. */
export interface Services {
  runtime: Runtime
  ledger: Ledger
  events: GatewayEvents
  log: Logger
  /** The hashes of admin keys that are not in the store. */
  adminKeyHashes: Set<string>
  /** Rejects while the store takes no writes. */
  checkWritable(): Promise<void>
  /** Set once the gateway is shutting down. */
  isStopping: boolean
}
