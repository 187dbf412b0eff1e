import type { Connection, Lock } from '../../store/database.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { Plan } from '../../store/write.js'
import { type RequestContext, write } from './context.js'
import { readAgain } from './find.js'

export interface RunUpdate<State, Result> {
  locks: Lock[]
  /** As for the store's `Write`. */
  exclusive?: boolean | undefined
  /** May run more than once. It may query `tx` only if the write is exclusive, or the state has moved. */
  plan(now: State, at: string, tx: Connection): Promise<Plan<Result>>
}

/** Commits a plan that is made from the run's state as it is under the locks. Usually that is still `before`. */
export function updateRun<State extends RunState, Result>(
  context: RequestContext,
  before: State,
  { locks, exclusive, plan }: RunUpdate<State, Result>,
): Promise<Result> {
  return write(context, {
    locks,
    exclusive,
    draft: exclusive ? undefined : { from: before, plan: (at) => plan(before, at, context.store.reader) },
    plan: async (tx, at) => plan(await readAgain(tx, before), at, tx),
  })
}
