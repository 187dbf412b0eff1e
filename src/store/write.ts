import type { Fact } from '../protocol/facts.js'
import type { Connection, Lock } from './database.js'
import type { RunState } from './queries/run-state.js'

export interface Plan<Result> {
  facts: Fact[]
  result: Result
  /** Asked just before the commit. If it says no, nothing is written and the work is planned again. */
  stillHolds?: (() => boolean) | undefined
  /** By `performance.now()`: when it stops holding, at the latest. */
  holdsUntilMs?: number | undefined
  onCommit?: (() => void) | undefined
}

/** One atomic change to one project, to be committed. */
export interface Write<Result> {
  project: string
  /**
   * For a change that can forbid another run's allow. It waits for the project's other work, on every replica, and
   * moves the project's `version`, which tells a gate in flight to look again.
   */
  exclusive?: boolean
  /** What else it needs to itself, or to stay as it is, within the project. */
  locks?: Lock[]
  /** True once nobody waits for the result: work that has not begun is dropped. */
  abandoned?: () => boolean
  /** Runs under the locks, maybe more than once. It may throw only before it has written through `tx`. */
  plan(tx: Connection, at: string): Promise<Plan<Result>>
  /**
   * The same plan, made from a state that was read earlier. The store tries this first, since it takes one round trip,
   * and commits it only if that state is still current under the locks.
   */
  draft?: { from: RunState; plan(at: string): Promise<Plan<Result>> } | undefined
}

export const runLock = (uid: string, exclusive = true): Lock => ({ name: `run ${uid}`, exclusive })

/** Holds an id that a caller chose, so that two requests can't both find it free. */
export const idLock = (kind: 'run' | 'step' | 'attempt', id: string): Lock => ({
  name: `${kind}-id ${id}`,
  exclusive: true,
})

export const locksOf = ({ project, exclusive = false, locks = [] }: Write<unknown>): Lock[] => [
  { name: project, exclusive },
  ...locks.map((lock) => ({ name: `${project} ${lock.name}`, exclusive: lock.exclusive })),
]

/** Splits jobs into waves that run one after another. Jobs whose locks conflict are in different waves, in order. */
export function intoWaves<Job extends { locks: Lock[] }>(jobs: readonly Job[]): Job[][] {
  const waves: Job[][] = []
  const freeFrom = new Map<string, { shared: number; exclusive: number }>()
  for (const job of jobs) {
    const wave = Math.max(
      ...job.locks.map(({ name, exclusive }) => freeFrom.get(name)?.[exclusive ? 'exclusive' : 'shared'] ?? 0),
    )
    for (const { name, exclusive } of job.locks) {
      const free = freeFrom.get(name) ?? { shared: 0, exclusive: 0 }
      freeFrom.set(name, { shared: exclusive ? wave + 1 : free.shared, exclusive: Math.max(free.exclusive, wave + 1) })
    }
    if (!waves[wave]?.push(job)) waves[wave] = [job]
  }
  return waves
}
