// Runs in the workflow sandbox: deterministic, and with no import that needs Node.
import { ApplicationFailure } from '@temporalio/common'
import type { Handle } from '../../client/index.js'
import { DENIED, type Denial, type Derived, type Envelope, isDerived, isHandle } from './wire.js'

/** An activity's output, a value from `input` or `derive`, or a list or object of those. */
export type Traced<T> = Handle<T> | Derived<T> | (T extends object ? { [Key in keyof T]: Traced<T[Key]> } : never)

export type Gated<Activities> = {
  [Name in keyof Activities]: Activities[Name] extends (...args: infer Args) => infer Result
    ? (...args: { [Index in keyof Args]: Traced<Args[Index]> }) => Promise<Handle<Awaited<Result>>>
    : never
}

export interface GateOptions {
  /** Whose rights count. */
  actor: string
}

type Call = (name: string, args: unknown[]) => Promise<Handle>

const MAX_CAUSES = 10

/** Marks a value that comes from no source: the workflow's input, a constant, what a person typed. */
export const input = <T>(value: T): Derived<T> => ({ value, derivedFrom: [] })

/** Computes a value in the workflow, and keeps the lineage of what it was computed from. */
export function derive<const From extends readonly (Handle | Derived)[], T>(
  from: From,
  compute: (...values: { [Index in keyof From]: From[Index]['value'] }) => T,
): Derived<T> {
  if (!Array.isArray(from) || !from.every((each) => isHandle(each) || isDerived(each))) {
    throw ApplicationFailure.nonRetryable('derive takes a list of handles. Did you forget an await?')
  }
  const values = from.map(({ value }) => value) as { [Index in keyof From]: From[Index]['value'] }
  return { value: compute(...values), derivedFrom: from.flatMap((each) => (isDerived(each) ? each.derivedFrom : each)) }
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

function callerOf(activities: object, actor: string, repairs: boolean): Call {
  if (typeof actor !== 'string' || actor === '') throw ApplicationFailure.nonRetryable('`actor` must be a string.')
  return async (name, args) => {
    const envelope: Envelope = { sourceRecheck: { actor, repairs }, args }
    const result: unknown = await Reflect.get(activities, name)(envelope)
    if (isHandle(result)) return result
    throw ApplicationFailure.nonRetryable(`${name} ran with no gate. Add gateInterceptor to its worker.`)
  }
}

function proxyOf<Activities>(call: Call): Gated<Activities> {
  const get = (_: object, name: string | symbol) =>
    typeof name === 'string' && name !== 'then' ? (...args: unknown[]) => call(name, args) : undefined
  return new Proxy({}, { get }) as Gated<Activities>
}

/** The activities of `proxyActivities`, taking and returning handles. */
export const gated = <Activities extends object>(activities: Activities, { actor }: GateOptions): Gated<Activities> =>
  proxyOf(callerOf(activities, actor, false))

/** One pass over a body. A call that an earlier pass completed is answered from `done`. */
function passOf(call: Call, done: Map<string, Handle>) {
  const counts = new Map<string, number>()
  const calls: Promise<unknown>[] = []
  let isOver = false
  const remembering: Call = (name, args) => {
    if (isOver) return Promise.reject(ApplicationFailure.nonRetryable('This pass of withRepair has ended.'))
    const signature = JSON.stringify([name, args])
    const count = counts.get(signature) ?? 0
    counts.set(signature, count + 1)
    const key = `${count} ${signature}`
    const earlier = done.get(key)
    if (earlier) return Promise.resolve(earlier)
    const result = call(name, args)
    calls.push(result.then((handle) => void done.set(key, handle), denialOf))
    return result
  }
  /** Waits for the branches that are still running, and answers with the denials of all. */
  async function end() {
    isOver = true
    return (await Promise.all(calls)).filter((each): each is Denial => each !== undefined)
  }
  return { call: remembering, end }
}

/** As `gated`. After a denial it runs `body` again, and in that only the activities that were affected. */
export async function withRepair<Activities extends object, T>(
  activities: Activities,
  { actor, maxRepairs = 3 }: GateOptions & { maxRepairs?: number },
  body: (activities: Gated<Activities>) => Promise<T>,
): Promise<T> {
  const call = callerOf(activities, actor, true)
  const done = new Map<string, Handle>()
  for (let repairs = 0; ; repairs++) {
    const pass = passOf(call, done)
    try {
      return await body(proxyOf(pass.call))
    } catch (error) {
      const denial = denialOf(error)
      if (!denial || denial.retryable || !(repairs < maxRepairs)) throw error
      const drop = new Set((await pass.end()).flatMap((each) => each.drop))
      const stale = [...done].filter(([, { step }]) => drop.has(step))
      const { redo, reasons } = denial.decision
      const changedMidway = redo.length > 0 && reasons.every(({ code }) => code === 'source_changed')
      if (stale.length === 0 && !changedMidway) throw error
      for (const [key] of stale) done.delete(key)
    }
  }
}
