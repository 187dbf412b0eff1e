// Runs in the workflow sandbox too.
import { ApplicationFailure } from '@temporalio/common'
import type { Handle } from '../../client/index.js'
import type { Denial } from './wire.js'
import { type Call, callerOf, denialOf, type Gated, type GateOptions, proxyOf } from './workflow.js'

/** The calls that have completed, by their name and arguments. */
type Done = Map<string, { name: string; handle: Handle }>

/** The calls of activities in `once` that may have had their effect, by their keys in `Done`, with their names. */
type Spent = Map<string, string>

/**
 * One pass over a body. A call that an earlier pass completed is answered from `done`. One that could repeat a spent call
 * is answered with `cause`, the denial that ended the pass before.
 */
function passOf(call: Call, done: Done, spent: Spent, isOnce: (name: string) => boolean, cause: unknown) {
  const unclaimed = new Map(spent)
  const counts = new Map<string, number>()
  const calls: Promise<unknown>[] = []
  let isOver = false
  const remembering: Call = (name, args, options) => {
    if (isOver) return Promise.reject(ApplicationFailure.nonRetryable('This pass of withRepair has ended.'))
    const signature = JSON.stringify([name, args])
    const count = counts.get(signature) ?? 0
    counts.set(signature, count + 1)
    const key = `${count} ${signature}`
    const earlier = done.get(key)
    if (earlier) {
      unclaimed.delete(key)
      return Promise.resolve(earlier.handle)
    }
    // Other arguments don't make it another call: they may hold a time or a random id.
    if ([...unclaimed.values()].includes(name)) return Promise.reject(cause)
    const result = call(name, args, options)
    const onFailure = (error: unknown) => {
      const denial = denialOf(error)
      if (denial?.neverRan) spent.delete(key)
      return denial
    }
    if (isOnce(name)) spent.set(key, name)
    calls.push(result.then((handle) => void done.set(key, { name, handle }), onFailure))
    return result
  }
  /** Waits for the branches that are still running, and answers with the denials of all. */
  async function end() {
    isOver = true
    return (await Promise.all(calls)).filter((each): each is Denial => each !== undefined)
  }
  return { call: remembering, end }
}

/**
 * As `gated`. After a denial it runs `body` again, and in that only the activities that were affected. If one of those
 * is in `once` and has run, it throws the denial instead.
 */
export async function withRepair<Activities extends object, T>(
  activities: Activities,
  {
    maxRepairs = 3,
    once = [],
    ...options
  }: GateOptions & { maxRepairs?: number; once?: readonly (keyof Activities)[] },
  body: (activities: Gated<Activities>) => Promise<T>,
): Promise<T> {
  if (!Array.isArray(once)) throw ApplicationFailure.nonRetryable('`once` must be a list of activity names.')
  const isOnce = (name: string) => once.includes(name)
  const call = callerOf(activities, options, true)
  const done: Done = new Map()
  const spent: Spent = new Map()
  let cause: unknown
  for (let repairs = 0; ; repairs++) {
    const pass = passOf(call, done, spent, isOnce, cause)
    try {
      return await body(proxyOf(pass.call))
    } catch (error) {
      const denial = denialOf(error)
      if (!denial || denial.retryable || error === cause || !(repairs < maxRepairs)) throw error
      cause = error
      const drop = new Set((await pass.end()).flatMap((each) => each.drop))
      const stale = [...done].filter(([, { handle }]) => drop.has(handle.step))
      if (stale.some(([, { name }]) => isOnce(name))) throw error
      const { redo, reasons } = denial.decision
      const changedMidway = redo.length > 0 && reasons.every(({ code }) => code === 'source_changed')
      if (stale.length === 0 && !changedMidway) throw error
      for (const [key] of stale) done.delete(key)
    }
  }
}
