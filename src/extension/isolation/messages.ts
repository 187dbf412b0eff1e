import type { ReasonCode } from '../../protocol/reasons.js'
import type { EntryOf } from '../config.js'
import type { Place } from '../driver.js'
import type { RecheckRequest, ResolveRequest } from '../provider.js'
import type { DigestPlan } from '../reading/session.js'

/** The driver that a child process runs. */
export type Assignment = { place: Place } & (
  | { kind: 'sqlite'; entry: EntryOf<'sql'> }
  | { kind: 'page'; entry: EntryOf<'web'> }
  | { kind: 'mcp'; entry: EntryOf<'mcp'> }
  | { kind: 'search'; entry: EntryOf<'files'> }
)

export type Job = { plan: DigestPlan; traceHeaders: Record<string, string>; token?: string | undefined } & (
  | { operation: 'recheck'; request: RecheckRequest }
  | { operation: 'resolve'; request: ResolveRequest }
)

export type ToChild =
  | { type: 'assign'; assignment: Assignment; gatewayPid: number }
  | { type: 'start'; id: number; job: Job }
  | { type: 'end'; id: number }

export type FromChild =
  | { type: 'ready' }
  | { type: 'result'; id: number; value: unknown }
  | {
      type: 'error'
      id: number
      code: ReasonCode
      detail: string
      fix: string | undefined
      retryAfterMs: number | undefined
    }
  | { type: 'ended'; id: number }
