// What passes between a workflow and the interceptor.
import type { Decision, Handle } from '../../client/index.js'
import { isRecord } from '../shared/values.js'

/** With an audience they are nested, so that a worker of 0.1.0 finds no actor and fails, rather than ignore it. */
export interface People {
  actor: string
  audience?: readonly string[]
}

/** The one argument of a gated activity's task. */
export interface Envelope {
  sourceRecheck: { repairs: boolean; onChange?: 'reread' } & (People | { people: People })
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
  /** Under `withRepair`: set if no try of the activity has begun, so that it has had no effect. */
  neverRan?: boolean
}

export const DENIED = 'SourceRecheckDenied'

const hasOnly = (value: object, key: string) => Object.keys(value).every((each) => each === key || each === 'value')

export const isHandle = (value: unknown): value is Handle =>
  isRecord(value) && typeof value.step === 'string' && hasOnly(value, 'step')

export const isDerived = (value: unknown): value is Derived =>
  isRecord(value) && Array.isArray(value.derivedFrom) && hasOnly(value, 'derivedFrom')

export const isEnvelope = (value: unknown): value is Envelope =>
  isRecord(value) && isRecord(value.sourceRecheck) && Array.isArray(value.args)

/** A Buffer has a JSON form that keeps its bytes, so one that is nested in other data passes as it does in Temporal. */
const holdsBytes = (value: unknown): boolean =>
  typeof value === 'object' &&
  value !== null &&
  !('toJSON' in value) &&
  (ArrayBuffer.isView(value) || Object.values(value).some(holdsBytes))

/** Temporal sends bytes intact only as a whole payload. Inside a handle they would arrive as `{"0":1,…}`. */
export function assertNoBytes(value: unknown): void {
  if (ArrayBuffer.isView(value) || holdsBytes(value)) {
    throw new TypeError("JSON can't hold a Uint8Array or other bytes. Pass them as a base64 string.")
  }
}
