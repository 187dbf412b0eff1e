import { type ChildProcessByStdio, spawn } from 'node:child_process'
import { dirname } from 'node:path'
import type { Readable, Writable } from 'node:stream'
import { errorCode, unavailable } from '../../origin.js'

const MAX_HEADER_BYTES = 4096

export interface GitObject {
  oid: string
  size: number
}

function environmentFor(repo: string): NodeJS.ProcessEnv {
  // Under a git hook, GIT_DIR and its like would name another repository.
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG)/.test(name))
  return {
    ...Object.fromEntries(inherited),
    // Without it, a folder that is no repository would be read as the repository around it.
    GIT_CEILING_DIRECTORIES: dirname(repo),
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_NO_LAZY_FETCH: '1',
    GIT_TERMINAL_PROMPT: '0',
  }
}

export const noRepository = (repo: string) =>
  unavailable(
    "The provider's repository can't be read.",
    `Check that "git -C ${repo} log" works, and "repo" is its top.`,
  )

/** One `git cat-file`, which answers any number of questions, one at a time. */
export class CatFile {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>
  readonly #output: AsyncIterator<Buffer>
  #unread: Buffer = Buffer.alloc(0)
  #isInstalled = true

  constructor(
    private readonly repo: string,
    mode: '--batch' | '--batch-check',
    signal: AbortSignal,
  ) {
    this.#child = spawn('git', ['-C', repo, 'cat-file', mode], {
      env: environmentFor(repo),
      stdio: ['pipe', 'pipe', 'ignore'],
      signal,
      killSignal: 'SIGKILL',
    })
    // Every failure also ends the output, which is where it is reported.
    this.#child.on('error', (error) => {
      this.#isInstalled = errorCode(error) !== 'ENOENT'
    })
    this.#child.stdin.on('error', () => {})
    this.#output = this.#child.stdout[Symbol.asyncIterator]()
  }

  /** `undefined` when the repository has no such object. */
  async find(name: string): Promise<GitObject | undefined> {
    this.#child.stdin.write(`${name}\n`)
    while (!this.#unread.includes('\n')) {
      if (this.#unread.length > MAX_HEADER_BYTES) throw noRepository(this.repo)
      this.#unread = Buffer.concat([this.#unread, await this.#more()])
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
      if (this.#unread.length === 0) this.#unread = await this.#more()
      const count = this.#unread.copy(bytes, filled)
      this.#unread = this.#unread.subarray(count)
      filled += count
    }
    return bytes.subarray(0, size)
  }

  close(): void {
    this.#child.stdin.destroy()
    this.#child.stdout.destroy()
    this.#child.kill('SIGKILL')
  }

  async #more(): Promise<Buffer> {
    const { done, value } = await this.#output.next()
    if (!done) return value
    throw this.#isInstalled ? noRepository(this.repo) : unavailable('git is not installed.', 'Install git.')
  }
}
