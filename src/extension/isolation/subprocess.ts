import { type ChildProcess, fork } from 'node:child_process'
import { createRequire } from 'node:module'
import { untilAborted } from '../../runtime/deadline.js'
import { ProviderError, unavailable } from '../driver.js'
import type { Assignment, FromChild, Job, ToChild } from './messages.js'

const MAX_HEAP_MIB = 1024
/** A child that takes longer to confirm the end of a job is stuck in work that nobody waits for. */
const END_TIMEOUT_MS = 1000
const START_TIMEOUT_MS = 5000
const EXIT_TIMEOUT_MS = 6000

/** One child process, and the jobs that it runs. */
export class Subprocess {
  isAlive = true
  /** It was stuck in a job that had been given up. Its other jobs are not at fault. */
  wasStuck = false
  #lastId = 0
  #isStarting = true
  readonly #child: ChildProcess
  readonly #exited: Promise<void>
  readonly #jobs = new Set<number>()
  readonly #abandoned = new Set<number>()
  readonly #waiting = new Map<number, { resolve(value: unknown): void; reject(error: unknown): void }>()

  constructor(assignment: Assignment) {
    this.#child = fork(createRequire(import.meta.url).resolve('#built/extension/isolation/child.js'), {
      execArgv: [`--max-old-space-size=${MAX_HEAP_MIB}`],
      env: { ...process.env, TZ: 'UTC' },
      serialization: 'advanced',
      // What a child prints may hold the text of a source.
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    })
    this.#child.on('message', (message: FromChild) => this.#receive(message))
    this.#exited = new Promise<unknown>((resolve) => this.#child.on('exit', resolve).on('error', resolve)).then(() => {
      this.isAlive = false
      for (const { reject } of this.#waiting.values()) reject(unavailable("The provider's process ended."))
    })
    this.#send({ type: 'assign', assignment, gatewayPid: process.pid })
    this.#keepGatewayAlive(false)
  }

  get load(): number {
    return this.#jobs.size
  }

  /** It has yet to confirm the end of a job that was given up. */
  get mayBeStuck(): boolean {
    return this.#abandoned.size > 0
  }

  /** The child counts the result against its own memory until `receive` has ended, which bounds what is in transit. */
  async run<Result>(job: Job, signal: AbortSignal, receive: (result: unknown) => Promise<Result>) {
    signal.throwIfAborted()
    const id = ++this.#lastId
    const result = new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }))
    this.#jobs.add(id)
    this.#keepGatewayAlive(true)
    this.#send({ type: 'start', id, job })
    try {
      return await receive(await untilAborted(result, signal))
    } finally {
      this.#waiting.delete(id)
      this.#send({ type: 'end', id })
      if (signal.aborted) this.#killUnlessEnded(id)
    }
  }

  async close(): Promise<void> {
    const timer = setTimeout(() => this.#kill(), this.load > 0 ? END_TIMEOUT_MS : EXIT_TIMEOUT_MS)
    if (this.#child.connected) this.#child.disconnect()
    await this.#exited
    clearTimeout(timer)
  }

  #killUnlessEnded(id: number): void {
    this.#abandoned.add(id)
    // The confirmation may have arrived while this process was busy, so the check waits for one more turn.
    const check = () =>
      setImmediate(() => {
        if (!this.#abandoned.has(id)) return
        this.wasStuck = true
        this.#kill()
      })
    setTimeout(check, this.#isStarting ? START_TIMEOUT_MS : END_TIMEOUT_MS).unref()
  }

  #kill(): void {
    this.isAlive = false
    this.#child.kill('SIGKILL')
  }

  #receive(message: FromChild): void {
    this.#isStarting = false
    if (message.type === 'ready') return
    if (message.type === 'ended') this.#abandoned.delete(message.id)
    const waiting = this.#waiting.get(message.id)
    if (message.type === 'result') waiting?.resolve(message.value)
    else if (message.type === 'error')
      waiting?.reject(new ProviderError(message.code, message.detail, message.fix, message.retryAfterMs))
    else if (this.#jobs.delete(message.id) && this.load === 0) this.#keepGatewayAlive(false)
  }

  #send(message: ToChild): void {
    // A failure to send shows as the child's exit.
    if (this.#child.connected) this.#child.send(message, () => {})
  }

  #keepGatewayAlive(isBusy: boolean): void {
    for (const handle of [this.#child, this.#child.channel]) handle?.[isBusy ? 'ref' : 'unref']()
  }
}
