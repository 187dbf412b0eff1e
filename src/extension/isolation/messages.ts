import type { ReasonCode } from '../../protocol/reasons.js'
import type { EntryOf } from '../config.js'
import type { Place } from '../origin.js'
import type { RecheckRequest, ResolveRequest } from '../provider.js'
import type { Content, Failure } from '../reader.js'

/** The origin that a child process runs. */
export type Assignment = { place: Place } & (
  | { kind: 'sqlite'; entry: EntryOf<'sql'> }
  | { kind: 'page'; entry: EntryOf<'web'> }
  | { kind: 'mcp'; entry: EntryOf<'mcp'> }
  | { kind: 'search'; entry: EntryOf<'files'> }
)

export type Job = { traceHeaders: Record<string, string> } & (
  | { operation: 'recheck'; request: RecheckRequest }
  | { operation: 'resolve'; request: ResolveRequest }
)

/** The first result of a recheck. The bytes follow in pieces, once the gateway has made room for them. */
export type Summary = (Failure | { ok: true; content?: Omit<Content, 'bytes'> & { size: number } })[]

export type ToChild =
  | { type: 'assign'; assignment: Assignment; gatewayPid: number }
  | { type: 'start'; id: number; job: Job }
  | { type: 'next'; id: number }
  | { type: 'end'; id: number }

export type FromChild =
  | { type: 'ready' }
  | { type: 'result'; id: number; value: unknown }
  | { type: 'fault'; id: number; code: ReasonCode; detail: string; fix: string | undefined }
  | { type: 'ended'; id: number }
