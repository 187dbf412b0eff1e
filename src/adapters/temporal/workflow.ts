// Runs in the workflow sandbox: deterministic, and with no import that needs Node.
import { ApplicationFailure } from '@temporalio/common'
import type { Handle, OnChange } from '../../client/index.js'
import { isRecord } from '../shared/values.js'
import { assertNoBytes, DENIED, type Denial, type Derived, type Envelope, isDerived, isHandle } from './wire.js'

/** An activity's output, a value from `input` or `derive`, or a list or object of those. */
export type Traced<T> = Handle<T> | Derived<T> | (T extends object ? { [Key in keyof T]: Traced<T[Key]> } : never)

type TracedArgs<Args> = { [Index in keyof Args]: Traced<Args[Index]> }

type WithOptions<Activity, Args, Result> = Activity extends {
  executeWithOptions(options: infer Options, args: never): unknown
}
  ? { executeWithOptions(options: Options, args: TracedArgs<Args>): Promise<Handle<Awaited<Result>>> }
  : unknown

export type Gated<Activities> = {
  [Name in keyof Activities]: Activities[Name] extends (...args: infer Args) => infer Result
    ? ((...args: { [Index in keyof Args]: Traced<Args[Index]> }) => Promise<Handle<Awaited<Result>>>) &
        WithOptions<Activities[Name], Args, Result>
    : never
}

export interface GateOptions {
  /** Whose rights count. */
  actor: string
  /**
   * With `reread` an activity starts although sources behind its arguments have changed. That is for model calls alone, so
   * name them: `{ draft: 'reread' }`. A bare `'reread'` holds for every activity that is called through this object.
   */
  onChange?: OnChange | Readonly<Record<string, OnChange>>
  /**
   * Who is shown what the activities get, besides the actor: one list for all, or by activity a list or a function of
   * its traced arguments, such as `{ send: (to) => [to.value] }`.
   */
  audience?: Actors | Readonly<Record<string, Actors | { of(...args: unknown[]): Actors }['of']>>
}

type Actors = readonly string[]

function audienceOf({ audience = [] }: GateOptions, name: string, args: unknown[]): Actors {
  const own = isRecord(audience) ? (Object.hasOwn(audience, name) ? audience[name] : []) : audience
  const actors: unknown = typeof own === 'function' ? own(...args) : own
  if (Array.isArray(actors) && [...actors].every((each) => typeof each === 'string' && each !== '')) return actors
  throw ApplicationFailure.nonRetryable(`The \`audience\` of ${name} must be a list of actors.`)
}

/** `options` are those of `executeWithOptions`. */
export type Call = (name: string, args: unknown[], options?: object) => Promise<Handle>

const MAX_CAUSES = 10

/** Any other error would only fail the workflow's task, which Temporal then tries again for good. */
function derived<T>(value: T, derivedFrom: Handle[]): Derived<T> {
  try {
    assertNoBytes(value)
  } catch (error) {
    throw ApplicationFailure.nonRetryable((error as Error).message, 'TypeError')
  }
  return { value, derivedFrom }
}

/** Marks a value that comes from no source: the workflow's input, a constant, what a person typed. */
export const input = <T>(value: T): Derived<T> => derived(value, [])

/** Computes a value in the workflow, and keeps the lineage of what it was computed from. */
export function derive<const From extends readonly (Handle | Derived)[], T>(
  from: From,
  compute: (...values: { [Index in keyof From]: From[Index]['value'] }) => T,
): Derived<T> {
  if (!Array.isArray(from) || !from.every((each) => isHandle(each) || isDerived(each))) {
    throw ApplicationFailure.nonRetryable('derive takes a list of handles. Did you forget an await?')
  }
  const values = from.map(({ value }) => value) as { [Index in keyof From]: From[Index]['value'] }
  return derived(
    compute(...values),
    from.flatMap((each) => (isDerived(each) ? each.derivedFrom : each)),
  )
}

/** The denial behind the failure of an activity or a workflow, if there is one. */
export function denialOf(error: unknown): Denial | undefined {
  let failure = error
  for (let depth = 0; failure instanceof Error && depth < MAX_CAUSES; depth++) {
    if (failure instanceof ApplicationFailure && failure.type === DENIED) return failure.details?.[0] as Denial
    failure = failure.cause
  }
  return undefined
}

export function callerOf(activities: object, gateOptions: GateOptions, repairs: boolean): Call {
  const { actor, onChange = 'deny' } = gateOptions
  if (typeof actor !== 'string' || actor === '') throw ApplicationFailure.nonRetryable('`actor` must be a string.')
  const choices = isRecord(onChange) ? Object.values(onChange) : [onChange]
  if (!choices.every((choice) => choice === 'deny' || choice === 'reread'))
    throw ApplicationFailure.nonRetryable("`onChange` must be 'deny' or 'reread', or an object of those by activity.")
  return async (name, args, options) => {
    const rereads = (isRecord(onChange) ? onChange[name] : onChange) === 'reread'
    const audience = audienceOf(gateOptions, name, args)
    const people = audience.length > 0 ? { people: { actor, audience } } : { actor }
    const envelope: Envelope = { sourceRecheck: { ...people, repairs, ...(rereads && { onChange: 'reread' }) }, args }
    const activity = Reflect.get(activities, name)
    const result: unknown = await (options ? activity.executeWithOptions(options, [envelope]) : activity(envelope))
    if (isHandle(result)) return result
    throw ApplicationFailure.nonRetryable(`${name} ran with no gate. Add gateInterceptor to its worker.`)
  }
}

export function proxyOf<Activities>(call: Call): Gated<Activities> {
  const activityOf = (name: string) =>
    Object.assign((...args: unknown[]) => call(name, args), {
      executeWithOptions: (options: object, args: unknown[] = []) => call(name, args, options),
    })
  const get = (_: object, name: string | symbol) =>
    typeof name === 'string' && name !== 'then' ? activityOf(name) : undefined
  return new Proxy({}, { get }) as Gated<Activities>
}

/** The activities of `proxyActivities`, taking and returning handles. */
export const gated = <Activities extends object>(activities: Activities, options: GateOptions): Gated<Activities> =>
  proxyOf(callerOf(activities, options, false))
