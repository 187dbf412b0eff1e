// For `reportNotFound`: one answer for every source that can't be had, so that hidden looks the same as missing.
import { isDenied } from './errors.js'
import type { Reason } from './types.js'

const NOT_FOUND = 'Not found.'

const CODES = new Set<Reason['code']>([
  'source_missing',
  'source_forbidden',
  'source_revoked',
  'source_unreadable',
  'excerpt_not_found',
  'reference_not_offered',
])

export const meansNotFound = ({ code }: Reason): boolean => CODES.has(code)

/** It has no `cause`: an engine may show all of an error to the model. */
class NotFoundError extends Error {
  override name = 'NotFoundError'
  readonly code = 'source_not_found'
}

/** Whether this is what a read throws under `reportNotFound`. */
export const isNotFound = (error: unknown): error is Error & { code: 'source_not_found' } =>
  typeof error === 'object' && error !== null && 'code' in error && error.code === 'source_not_found'

/** Any other denial, such as a halted run or an outage, stays a denial. */
export const asNotFound = (error: unknown): unknown =>
  isDenied(error) && error.decision.reasons.every(meansNotFound) ? new NotFoundError(NOT_FOUND) : error

export const maskReason = (reason: Reason): Reason =>
  meansNotFound(reason) ? { code: 'source_missing', source: reason.source, detail: NOT_FOUND } : reason
