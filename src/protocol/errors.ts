import { isRetryable } from './reasons.js'
import type { Decision } from './types.js'

export const problemStatus = {
  invalid_request: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  method_not_allowed: 405,
  id_conflict: 409,
  step_closed: 409,
  attempt_settled: 409,
  too_large: 413,
  receipt_rejected: 422,
  internal: 500,
} as const

/** A refused request. Its message goes to the caller, so it never holds source text or a key. */
export class Problem extends Error {
  override name = 'Problem'

  constructor(
    readonly code: keyof typeof problemStatus,
    detail: string,
  ) {
    super(detail)
  }
}

export class Denial extends Error {
  override name = 'Denial'
  readonly retryable: boolean

  constructor(readonly decision: Decision) {
    // A denial is an answer and no fault, and a stack trace would be most of its cost.
    const { stackTraceLimit } = Error
    Error.stackTraceLimit = 0
    super(`Denied: ${[...new Set(decision.reasons.map(({ code }) => code))].join(', ')}.`)
    Error.stackTraceLimit = stackTraceLimit
    this.retryable = decision.reasons.every(isRetryable)
  }
}

/** Wrong usage or configuration. The message names the cause and the fix; a command exits 2. */
export class ConfigError extends Error {
  override name = 'ConfigError'
}
