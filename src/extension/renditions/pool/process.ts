import { type ChildProcess, fork } from 'node:child_process'
import { createRequire } from 'node:module'
import { failure } from '../../driver.js'
import type { Failure } from '../../reader.js'
import type { Rendered } from '../task.js'
import { type Bounds, VERDICT_FD, type Watch } from './bounds.js'
import type { Job, Reply } from './child.js'

const MIB = 1024 * 1024
const IDLE_MS = 30_000

export const interrupted = failure('provider_unavailable', 'The process that extracts text ended early.')

/** A child process that renders one source at a time. Unlike a thread, it can pass no bound at the gateway's cost. */
export class RenderProcess {
  isAlive = true
  readonly #child: ChildProcess
  #settle: ((rendered: Rendered) => void) | undefined
  #timer: NodeJS.Timeout | undefined

  constructor(private readonly bounds: Bounds) {
    const { cpuMs, memoryBytes } = bounds
    const watch: Watch = { cpuMs, memoryBytes, parentPid: process.pid }
    const { NODE_OPTIONS, LD_LIBRARY_PATH } = process.env
    const program = createRequire(import.meta.url).resolve('#built/extension/renditions/pool/child.js')
    this.#child = fork(program, [JSON.stringify(watch)], {
      // Above the bound on memory, since a full heap ends the process without a verdict.
      execArgv: [`--max-old-space-size=${Math.ceil((1.5 * memoryBytes) / MIB)}`],
      // It parses what strangers wrote, so of the gateway's environment it gets only what Node needs to start.
      env: { TZ: 'UTC', LC_ALL: 'C', NODE_OPTIONS, LD_LIBRARY_PATH },
      serialization: 'advanced',
      // What a parser prints may hold the text of a source.
      stdio: ['ignore', 'ignore', 'ignore', 'ipc', 'pipe'],
    })
    let verdict = ''
    const verdicts = this.#child.stdio?.[VERDICT_FD]
    verdicts?.on('data', (chunk) => (verdict += chunk)).on('error', () => {})
    if (verdicts && 'unref' in verdicts && typeof verdicts.unref === 'function') verdicts.unref()
    this.#child.on('message', ({ rendered, residentBytes }: Reply) => {
      this.#settle?.(rendered)
      // What one source has left in memory must not count against the next.
      if (residentBytes > memoryBytes / 4) this.kill()
    })
    const end = () => {
      this.kill()
      this.#settle?.(this.#refusal(verdict))
    }
    this.#child.on('close', end).on('error', end)
  }

  /** Never rejects. */
  run(job: Job): Promise<Rendered> {
    return new Promise((resolve) => {
      this.#settle = (rendered) => {
        this.#settle = undefined
        this.#expect(IDLE_MS, false)
        resolve(rendered)
      }
      this.#expect(this.bounds.wallMs, true)
      // A failure to send shows as the child's end.
      if (this.#child.connected) this.#child.send(job, () => {})
    })
  }

  kill(): void {
    this.isAlive = false
    this.#child.kill('SIGKILL')
  }

  #expect(withinMs: number, isBusy: boolean): void {
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => this.kill(), withinMs).unref()
    for (const handle of [this.#child, this.#child.channel]) handle?.[isBusy ? 'ref' : 'unref']()
  }

  #refusal(verdict: string): Failure {
    const { cpuMs, memoryBytes } = this.bounds
    const over = (limit: string) => failure('source_unreadable', `Reading this source takes more than ${limit}.`)
    if (verdict === 'time') return over(`the limit of ${cpuMs / 1000} s`)
    return verdict === 'memory' ? over(`the limit of ${memoryBytes / MIB} MiB of memory`) : interrupted
  }
}
