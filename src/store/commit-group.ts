// Commits a group of writes in one transaction, and so with one flush to disk.
import { append, toEntry } from './append.js'
import { type Connection, type Database, type Lock, StoreError } from './database.js'
import { moveProjectVersion } from './queries/projects.js'
import { assertCurrent } from './queries/run-state.js'
import { intoWaves, type Plan, type Write } from './write.js'

/** A caller may leave while a draft is on its way, so a draft that takes longer than this is planned again. */
const MAX_DRAFT_MS = 250

export interface Job {
  write: Write<unknown>
  locks: Lock[]
  resolve(result: unknown): void
  reject(error: unknown): void
}

type Planned = { job: Job; plan: Plan<unknown> } | { job: Job; plan?: undefined; refusal: unknown }

class PlanOutdated extends Error {}

/** All plans have ended before a failure of the store is thrown, so that none goes on to use its connection. */
async function planAll(jobs: Job[], plan: (write: Write<unknown>) => Promise<Plan<unknown>>): Promise<Planned[]> {
  const outcomes = await Promise.allSettled(jobs.map(({ write }) => plan(write)))
  return outcomes.map((outcome, index) => {
    const job = jobs[index] as Job
    if (outcome.status === 'fulfilled') return { job, plan: outcome.value }
    if (outcome.reason instanceof StoreError) throw outcome.reason
    return { job, refusal: outcome.reason }
  })
}

const appendPlanned = (tx: Connection, planned: Planned[], at: string) =>
  append(
    tx,
    planned.flatMap(({ job, plan }) => plan?.facts.map((fact) => toEntry(fact, job.write.project, at)) ?? []),
  )

const allHold = (planned: Planned[]): boolean => planned.every(({ plan }) => plan?.stillHolds?.() !== false)

const locksOf = (group: Job[]): Lock[] => group.flatMap(({ locks }) => locks)

/** One round trip. `undefined` if nothing was committed. */
async function commitDrafts(database: Database, group: Job[]): Promise<Planned[] | undefined> {
  const states = group.flatMap(({ write, locks }) =>
    write.draft ? { state: write.draft.from, changesRun: locks.some(({ exclusive }) => exclusive) } : [],
  )
  if (states.length < group.length || intoWaves(group).length > 1) return undefined
  let planned: Planned[] = []
  const isCommitted = await database.tryAtOnce(locksOf(group), async () => {
    const at = new Date().toISOString()
    planned = await planAll(group, ({ draft }) => (draft as NonNullable<typeof draft>).plan(at))
    const nowMs = performance.now()
    const leftMs = planned.map(({ plan }) => (plan?.holdsUntilMs ?? Number.POSITIVE_INFINITY) - nowMs)
    return {
      withinMs: allHold(planned) ? Math.min(MAX_DRAFT_MS, ...leftMs) : -1,
      clockAheadMs: Math.max(...states.map(({ state }) => state.clockAheadMs)),
      send: (tx) => void Promise.all([assertCurrent(tx, states), appendPlanned(tx, planned, at)]),
    }
  })
  return isCommitted ? planned : undefined
}

/** Waits for the locks, and plans under them. */
const commitPlans = (database: Database, group: Job[]): Promise<Planned[]> =>
  database.transaction(locksOf(group), async (tx) => {
    const all: Planned[] = []
    for (const wave of intoWaves(group)) {
      const at = new Date().toISOString()
      const planned = await planAll(wave, (write) => write.plan(tx, at))
      await appendPlanned(tx, planned, at)
      for (const { job, plan } of planned) {
        if (job.write.exclusive && plan?.facts.length) await moveProjectVersion(tx, { id: job.write.project })
      }
      all.push(...planned)
    }
    if (!allHold(all)) throw new PlanOutdated()
    return all
  })

/** Settles every job, and never rejects. */
export async function commitGroup(database: Database, group: Job[], mayDraft: boolean): Promise<void> {
  try {
    const planned = (mayDraft && (await commitDrafts(database, group))) || (await commitPlans(database, group))
    for (const outcome of planned) {
      outcome.plan?.onCommit?.()
      if (outcome.plan) outcome.job.resolve(outcome.plan.result)
      else outcome.job.reject(outcome.refusal)
    }
  } catch (error) {
    // This ends: a plan that was outdated becomes a denial, which always holds.
    if (error instanceof PlanOutdated) return commitGroup(database, group, false)
    if (error instanceof StoreError && error.kind === 'refused' && group.length > 1) {
      for (const job of group) await commitGroup(database, [job], false)
      return
    }
    for (const job of group) job.reject(error)
  }
}
