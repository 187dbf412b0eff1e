/**
 * What a caller can do about each reason.
 * - `redo`: final, and running the step again can help.
 * - `final`: running it again can't help.
 * - `retry`: the same request may pass later.
 */
const remedies = {
  source_changed: 'redo',
  source_missing: 'redo',
  source_forbidden: 'redo',
  source_revoked: 'redo',
  source_unreadable: 'redo',
  excerpt_not_found: 'redo',
  reference_not_offered: 'final',
  provenance_unknown: 'redo',
  output_unbound: 'redo',
  output_ambiguous: 'redo',
  output_mismatch: 'redo',
  output_discarded: 'redo',
  output_halted: 'redo',
  attempt_unsettled: 'redo',
  epoch_changed: 'redo',
  project_archived: 'final',
  actor_revoked: 'final',
  run_ended: 'final',
  run_halted: 'final',
  limit_exceeded: 'final',
  provider_unknown: 'final',
  provider_unsupported: 'final',
  provider_unavailable: 'retry',
  provider_invalid: 'retry',
  deadline_exceeded: 'retry',
  store_unavailable: 'retry',
  overloaded: 'retry',
  credentials_required: 'retry',
} as const

export type ReasonCode = keyof typeof remedies

export const reasonCodes = Object.keys(remedies) as ReasonCode[]

export const isRetryable = ({ code }: { code: ReasonCode }): boolean => remedies[code] === 'retry'

export const redoHelps = ({ code }: { code: ReasonCode }): boolean => remedies[code] === 'redo'
