import { append, toEntry } from './append.js'
import { type Connection, type Database, type Lock, StoreError } from './database.js'
import { moveProjectVersion } from './queries/projects.js'
import { intoWaves, locksOf, type Plan, type Work } from './work.js'

const MAX_GROUP_SIZE = 128
/** A group that takes longer than this is probably waiting for a lock, so the next one starts beside it. */
const PATIENCE_MS = 100
const MAX_GROUPS_AT_ONCE = 4

interface Job {
  work: Work<unknown>
  locks: Lock[]
  resolve(result: unknown): void
  reject(error: unknown): void
}

type Planned = { job: Job; plan: Plan<unknown> } | { job: Job; plan?: undefined; refusal: unknown }

class PlanOutdated extends Error {}

async function planJob(tx: Connection, job: Job, at: string): Promise<Planned> {
  try {
    return { job, plan: await job.work.plan(tx, at) }
  } catch (refusal) {
    if (refusal instanceof StoreError) throw refusal
    return { job, refusal }
  }
}

async function writeWave(tx: Connection, wave: Job[]): Promise<Planned[]> {
  const at = new Date().toISOString()
  // Every plan has ended before a failure ends the transaction, so that none goes on to use its connection.
  const settled = await Promise.allSettled(wave.map((job) => planJob(tx, job, at)))
  const planned = settled.map((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason
    return outcome.value
  })
  await append(
    tx,
    planned.flatMap(({ job, plan }) => plan?.facts.map((fact) => toEntry(fact, job.work.project, at)) ?? []),
  )
  for (const { job, plan } of planned) {
    if (job.work.exclusive && plan?.facts.length) await moveProjectVersion(tx, { id: job.work.project })
  }
  return planned
}

/** Work that is ready together shares one transaction and one flush to disk. */
export class GroupCommit {
  readonly #database: Database
  readonly #queue: Job[] = []
  #running = 0
  #lastStartMs = 0
  #timer: NodeJS.Timeout | undefined

  constructor(database: Database) {
    this.#database = database
  }

  /** Resolves when the work is durable. */
  write<Result>(work: Work<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ work, locks: locksOf(work), resolve: resolve as Job['resolve'], reject })
      // Work that became ready in the same turn goes along.
      if (this.#queue.length === 1) setImmediate(() => this.#startNext())
    })
  }

  #startNext(): void {
    if (this.#queue.length === 0 || this.#running === MAX_GROUPS_AT_ONCE) return
    if (this.#running > 0 && performance.now() - this.#lastStartMs < PATIENCE_MS) {
      this.#timer ??= setTimeout(() => {
        this.#timer = undefined
        this.#startNext()
      }, PATIENCE_MS).unref()
      return
    }
    this.#running++
    this.#lastStartMs = performance.now()
    void this.#commit(this.#takeGroup()).finally(() => {
      this.#running--
      this.#lastStartMs = Number.NEGATIVE_INFINITY
      this.#startNext()
    })
    this.#startNext()
  }

  #takeGroup(): Job[] {
    const group: Job[] = []
    let taken = 0
    for (const job of this.#queue) {
      if (group.length === MAX_GROUP_SIZE) break
      taken++
      if (job.work.abandoned?.()) job.reject(new StoreError('the store did not take the work in time', 'ABANDONED'))
      else group.push(job)
    }
    this.#queue.splice(0, taken)
    return group
  }

  async #commit(group: Job[]): Promise<void> {
    if (group.length === 0) return
    try {
      const locks = group.flatMap((job) => job.locks)
      const planned = await this.#database.transaction(locks, async (tx) => {
        const all: Planned[] = []
        for (const wave of intoWaves(group)) all.push(...(await writeWave(tx, wave)))
        if (all.some(({ plan }) => plan?.stillHolds?.() === false)) throw new PlanOutdated()
        return all
      })
      for (const outcome of planned) {
        if (outcome.plan) outcome.job.resolve(outcome.plan.result)
        else outcome.job.reject(outcome.refusal)
      }
    } catch (error) {
      // This ends: a plan that was outdated becomes a denial, which always holds.
      if (error instanceof PlanOutdated) return this.#commit(group)
      if (error instanceof StoreError && error.kind === 'refused' && group.length > 1) {
        for (const job of group) await this.#commit([job])
        return
      }
      for (const job of group) job.reject(error)
    }
  }
}
