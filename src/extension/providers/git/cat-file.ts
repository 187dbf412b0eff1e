import { type Git, noRepository } from './command.js'

const MAX_HEADER_BYTES = 4096

export interface GitObject {
  oid: string
  size: number
}

/** One `git cat-file`, which answers any number of questions, one at a time. */
export class CatFile {
  #process: ReturnType<Git['start']> & { output: AsyncIterator<Buffer> }
  #unread: Buffer = Buffer.alloc(0)

  constructor(
    private readonly git: Git,
    private readonly mode: '--batch' | '--batch-check',
  ) {
    this.#process = this.#start()
  }

  /** `undefined` when the repository has no such object. */
  async find(name: string): Promise<GitObject | undefined> {
    this.#process.child.stdin.write(`${name}\n`)
    while (!this.#unread.includes('\n')) {
      if (this.#unread.length > MAX_HEADER_BYTES) throw noRepository(this.git.repo)
      const more = await this.#more()
      if (!more) return this.#restartAfterAbsentObject()
      this.#unread = Buffer.concat([this.#unread, more])
    }
    const end = this.#unread.indexOf('\n')
    const [, oid, size] = /^([0-9a-f]{40,64}) \w+ (\d+)$/.exec(this.#unread.toString('latin1', 0, end)) ?? []
    this.#unread = this.#unread.subarray(end + 1)
    return oid ? { oid, size: Number(size) } : undefined
  }

  /** With `--batch`, the content of the object that was just found. */
  async content({ size }: GitObject): Promise<Buffer> {
    // A line break follows it.
    const bytes = Buffer.allocUnsafe(size + 1)
    for (let filled = 0; filled < bytes.length; ) {
      if (this.#unread.length === 0) this.#unread = (await this.#more()) ?? (await this.#fail())
      const count = this.#unread.copy(bytes, filled)
      this.#unread = this.#unread.subarray(count)
      filled += count
    }
    return bytes.subarray(0, size)
  }

  close(): void {
    const { child } = this.#process
    for (const stream of child.stdio) stream?.destroy()
    child.kill('SIGKILL')
  }

  #start() {
    const started = this.git.start(['cat-file', this.mode])
    return { ...started, output: started.child.stdout[Symbol.asyncIterator]() }
  }

  /** Some versions of git exit when they are asked for an object that a partial clone lacks. */
  async #restartAfterAbsentObject(): Promise<undefined> {
    if (!(await this.#process.ended).complaint.includes('from promisor remote')) return this.#fail()
    this.close()
    this.#process = this.#start()
    return undefined
  }

  async #more(): Promise<Buffer | undefined> {
    return (await this.#process.output.next()).value
  }

  async #fail(): Promise<never> {
    throw this.git.faultFor(await this.#process.ended)
  }
}
