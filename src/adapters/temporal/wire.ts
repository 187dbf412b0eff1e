// What passes between a workflow and the interceptor.
import type { Decision, Handle } from '../../client/index.js'
import { isRecord } from '../shared/steps.js'

/** The one argument of a gated activity's task. */
export interface Envelope {
  sourceRecheck: { actor: string; repairs: boolean }
  args: unknown[]
}

/** A value that the workflow made itself, with the handles that it was made from. */
export interface Derived<T = unknown> {
  value: T
  derivedFrom: Handle[]
}

export interface Denial {
  code: 'denied'
  retryable: boolean
  decision: Decision
  /** Under `withRepair`: the ids of the steps whose outputs are of no more use. */
  drop: string[]
}

export const DENIED = 'SourceRecheckDenied'

const hasOnly = (value: object, key: string) => Object.keys(value).every((each) => each === key || each === 'value')

export const isHandle = (value: unknown): value is Handle =>
  isRecord(value) && typeof value.step === 'string' && hasOnly(value, 'step')

export const isDerived = (value: unknown): value is Derived =>
  isRecord(value) && Array.isArray(value.derivedFrom) && hasOnly(value, 'derivedFrom')

export const isEnvelope = (value: unknown): value is Envelope =>
  isRecord(value) && isRecord(value.sourceRecheck) && Array.isArray(value.args)
