export interface RecheckRequest {
  project: string
  actor: string
  run: string
  /** With `content: false` only the right to read matters. */
  sources: { id: string; content: boolean }[]
}

export type RecheckAnswer =
  | { id: string; status: 'ok'; text?: string; base64?: string; mediaType?: string; revision?: string }
  | { id: string; status: 'forbidden' | 'missing' | 'unreadable' | 'unavailable' }

export interface RecheckReply {
  /** Each requested id exactly once, in any order. */
  sources: RecheckAnswer[]
}

export interface ResolveRequest {
  project: string
  actor: string
  run: string
  goal: string
  limit: number
}

export interface ResolveReply {
  /** Best first. Hints only: the gateway reads each one through `recheck`. */
  candidates: { id: string; range?: { start: number; end: number }; quote?: string; sourceHash?: string }[]
  references?: { id: string }[]
}

export interface ProviderContext {
  /** Aborts at the deadline, and when the caller disconnects. */
  signal: AbortSignal
}

export interface Provider {
  /** Reads the current version of each source, as that actor. Without it, every read is `provider_unsupported`. */
  recheck?(request: RecheckRequest, context: ProviderContext): RecheckReply | Promise<RecheckReply>
  /** Search. */
  resolve?(request: ResolveRequest, context: ProviderContext): ResolveReply | Promise<ResolveReply>
  /** Called when the gateway stops. */
  close?(): unknown
  /** The environment variables and programs that `source-recheck doctor` looks for. */
  requires?: { env?: string[]; bins?: string[] }
}

const DEFINED = Symbol.for('source-recheck.provider')

/** The result is a plain object, so `{ ...provider, writable: true }` works for a class's instance too. */
export function defineProvider(definition: Provider): Provider {
  const methods = (['recheck', 'resolve', 'close'] as const).flatMap((name) => {
    const method = definition[name]
    return typeof method === 'function' ? [[name, method.bind(definition)]] : []
  })
  return { ...definition, ...Object.fromEntries(methods), [DEFINED]: true }
}

export function isProvider(value: unknown): value is Provider {
  if (typeof value !== 'object' || value === null) return false
  const { recheck, resolve } = value as Provider
  return DEFINED in value || typeof recheck === 'function' || typeof resolve === 'function'
}
