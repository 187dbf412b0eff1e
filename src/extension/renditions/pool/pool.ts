import { setTimeout as sleep } from 'node:timers/promises'
import pLimit from 'p-limit'
import { isRetryable } from '../../../protocol/reasons.js'
import { failure } from '../../driver.js'
import type { Rendered, Task } from '../task.js'
import type { Bounds } from './bounds.js'
import { RenditionCache } from './cache.js'
import type { Job } from './child.js'
import { interrupted, RenderProcess } from './process.js'

const QUICK_PROCESSES = 2
const SLOW_PROCESSES = 2
/** What a waiting source takes besides its bytes. */
const JOB_BYTES = 4096

const busy = failure('overloaded', 'Too many sources are waiting to have their text extracted.')

/** Renders sources in child processes. No job ends with its caller's deadline, so that the retry finds it done. */
export class Pool {
  readonly #cache: RenditionCache
  readonly #underWay = new Map<string, Promise<Rendered>>()
  readonly #quick = pLimit(QUICK_PROCESSES)
  readonly #slow = pLimit(SLOW_PROCESSES)
  readonly #busy = new Set<RenderProcess>()
  #idle: RenderProcess[] = []
  #waitingBytes = 0
  #isClosed = false

  constructor(private readonly bounds: Bounds) {
    this.#cache = new RenditionCache(bounds.cachedBytes)
  }

  /** Never rejects. `hash` is that of the bytes. */
  async render(bytes: Buffer, hash: string, task: Task): Promise<Rendered> {
    const key = hash + JSON.stringify(task)
    const known = this.#cache.get(key) ?? this.#underWay.get(key)
    if (known) return known
    const size = bytes.length + JOB_BYTES
    if (this.#waitingBytes + size > this.bounds.waitingBytes) return busy
    this.#waitingBytes += size
    const running = this.#run({ bytes, task }).catch(() => interrupted)
    this.#underWay.set(key, running)
    const rendered = await running
    this.#waitingBytes -= size
    this.#underWay.delete(key)
    if (rendered.ok || !isRetryable(rendered)) this.#cache.add(key, rendered)
    return rendered
  }

  close(): void {
    this.#isClosed = true
    for (const child of [...this.#idle, ...this.#busy]) child.kill()
  }

  /** Every job starts among the quick ones. One that proves slow moves on, and starts again later if it must wait. */
  async #run(job: Job): Promise<Rendered> {
    const { result } = await this.#quick(async () => {
      const { child, result } = this.#start(job)
      if (await Promise.race([result, sleep(this.bounds.quickMs, undefined, { ref: false })])) return { result }
      if (this.#slow.activeCount + this.#slow.pendingCount < SLOW_PROCESSES) return { result: this.#slow(() => result) }
      child.kill()
      return { result: this.#slow(() => this.#start(job).result) }
    })
    return result
  }

  #start(job: Job): { child: RenderProcess; result: Promise<Rendered> } {
    if (this.#isClosed) throw new Error('The pool is closed.')
    this.#idle = this.#idle.filter(({ isAlive }) => isAlive)
    const child = this.#idle.pop() ?? new RenderProcess(this.bounds)
    this.#busy.add(child)
    const result = child.run(job).finally(() => {
      this.#busy.delete(child)
      this.#idle.push(child)
    })
    return { child, result }
  }
}
