import { once } from 'node:events'
import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'
import { StoreError } from '../database.js'
import type { Failure, Outcome } from './session.js'
import type { Answer, Order, Task } from './writer-thread.js'

export const toStoreError = ({ code, message }: Failure): StoreError =>
  new StoreError(message, code, code.startsWith('SQLITE_CONSTRAINT') ? 'refused' : 'unavailable')

const STOPPED: Failure = { code: 'SQLITE_MISUSE', message: 'the store is closed' }

/** The writing thread, seen from outside. Commands given in one turn travel in one message. */
export class Writer {
  readonly #thread: Worker
  #unsent: Task[] = []
  readonly #waiting: ((answer: Outcome | Failure) => void)[] = []
  #stopped = false

  constructor(file: string) {
    const script = createRequire(import.meta.url).resolve('#built/store/sqlite/writer-thread.js')
    this.#thread = new Worker(script, { workerData: file, execArgv: [] })
    this.#thread.on('message', (answers: Answer) => this.#settle(answers))
    this.#thread.on('error', ({ message }) => this.#stop({ ...STOPPED, message }))
    this.#thread.on('exit', () => this.#stop(STOPPED))
    this.#thread.unref()
  }

  run(task: Task): Promise<Outcome> {
    if (this.#stopped) return Promise.reject(toStoreError(STOPPED))
    if (this.#unsent.push(task) === 1) queueMicrotask(() => this.#send())
    return new Promise((resolve, reject) => {
      this.#waiting.push((answer) => ('code' in answer ? reject(toStoreError(answer)) : resolve(answer)))
    })
  }

  async close(): Promise<void> {
    if (this.#stopped) return
    this.#stopped = true
    this.#thread.ref()
    this.#thread.postMessage('close' satisfies Order)
    await once(this.#thread, 'exit')
  }

  #send(): void {
    this.#thread.ref()
    this.#thread.postMessage(this.#unsent satisfies Order)
    this.#unsent = []
  }

  #settle(answers: Answer): void {
    for (const answer of answers) this.#waiting.shift()?.(answer)
    // An idle store does not keep a script alive.
    if (this.#waiting.length === 0 && !this.#stopped) this.#thread.unref()
  }

  #stop(failure: Failure): void {
    this.#stopped = true
    this.#settle(this.#waiting.map(() => failure))
  }
}
