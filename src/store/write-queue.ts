import QuickLru from 'quick-lru'
import { commitGroup, type Job } from './commit-group.js'
import { type Database, StoreError } from './database.js'
import { locksOf, type Write } from './write.js'

const MAX_GROUP_SIZE = 128
/** A group that takes longer than this is probably waiting for a lock, so the next one starts beside it. */
const PATIENCE_MS = 100
/** Of one project. Each holds a connection, and the other projects need some too. */
const MAX_GROUPS_AT_ONCE = 3

interface Lane {
  name: string
  jobs: Job[]
  running: number
  /** Set while the next group waits for the one before it. */
  timer?: NodeJS.Timeout | undefined
}

/** Writes that are ready together are committed together. */
export class WriteQueue {
  readonly #lanes = new Map<string, Lane>()
  /** For each lock, when this process last changed what it guards. A draft from before then is known to be outdated. */
  readonly #changedAtMs = new QuickLru<string, number>({ maxSize: 4096 })

  constructor(private readonly database: Database) {}

  /** Resolves when the write is durable. */
  add<Result>(write: Write<Result>): Promise<Result> {
    // On Postgres a project's locks must not hold up another project. SQLite has one lock for all.
    const name = this.database.dialect === 'postgres' ? write.project : ''
    const lane = this.#lanes.get(name) ?? { name, jobs: [], running: 0 }
    this.#lanes.set(name, lane)
    return new Promise((resolve, reject) => {
      const job = { write, locks: locksOf(write), resolve: resolve as Job['resolve'], reject }
      // Writes that become ready in the same turn of the event loop go along.
      if (lane.jobs.push(job) === 1 && !lane.timer) setImmediate(() => lane.timer || this.#startGroup(lane))
    })
  }

  #startGroup(lane: Lane): void {
    clearTimeout(lane.timer)
    lane.timer = undefined
    if (lane.running === MAX_GROUPS_AT_ONCE) return
    const group = takeGroup(lane.jobs)
    if (group.length === 0) {
      if (lane.running === 0) this.#lanes.delete(lane.name)
      return
    }
    lane.running++
    lane.timer = setTimeout(() => this.#startGroup(lane), PATIENCE_MS).unref()
    const mayDraft = group.every(({ write, locks }) =>
      locks.every(({ name }) => (this.#changedAtMs.peek(name) ?? 0) <= (write.draft?.from.readAtMs ?? 0)),
    )
    void commitGroup(this.database, group, mayDraft).then(() => {
      for (const { name, exclusive } of group.flatMap(({ locks }) => locks)) {
        if (exclusive) this.#changedAtMs.set(name, performance.now())
      }
      lane.running--
      this.#startGroup(lane)
    })
  }
}

function takeGroup(jobs: Job[]): Job[] {
  const group: Job[] = []
  let taken = 0
  for (const job of jobs) {
    if (group.length === MAX_GROUP_SIZE) break
    taken++
    if (job.write.abandoned?.()) job.reject(new StoreError('the store did not take the work in time', 'ABANDONED'))
    else group.push(job)
  }
  jobs.splice(0, taken)
  return group
}
