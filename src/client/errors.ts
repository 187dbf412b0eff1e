import type { Decision, Reason } from './types.js'

/** The message names no source, since engines show messages to the model. */
export class DeniedError extends Error {
  override name = 'DeniedError'
  readonly code = 'denied'
  readonly status: 409 | 503

  constructor(
    readonly decision: Decision,
    readonly retryable: boolean,
    options?: ErrorOptions,
  ) {
    super(`Denied: ${[...new Set(decision.reasons.map(({ code }) => code))].join(', ')}.`, options)
    this.status = retryable ? 503 : 409
  }
}

/** A request that the gateway refused for what it is: a wrong key, a bad id, a closed step. */
export class RefusedError extends Error {
  override name = 'RefusedError'

  constructor(
    readonly code: string,
    readonly status: number,
    detail: string,
  ) {
    super(detail)
  }
}

/** By `code`, not by class, so that it holds for a copy that crossed a process or a bundle. */
export const isDenied = (error: unknown): error is DeniedError =>
  typeof error === 'object' && error !== null && 'code' in error && error.code === 'denied'

/** Whether the gateway refused the request itself. That is no denial, and has the gateway's `code` and `status`. */
export const isRefused = (error: unknown): error is RefusedError =>
  typeof error === 'object' && error !== null && 'name' in error && error.name === 'RefusedError'

/** A denial that the client reached itself, and that no gateway recorded. */
export function ownDenial(reason: Reason, redo: Decision['redo'] = [], options?: ErrorOptions): DeniedError {
  const decision: Decision = {
    id: null,
    verdict: 'deny',
    consumer: 'prompt',
    checkedSources: 0,
    reasons: [reason],
    redo,
    drop: [],
    durationMs: 0,
  }
  return new DeniedError(decision, reason.code === 'gateway_unavailable', options)
}

/** For cleaning up after an error, which a second error must not hide. */
export const ignore = (): void => {}
