import { realpath } from 'node:fs/promises'
import { resolve } from 'node:path'
import { failure, unavailable } from '../../driver.js'
import type { Failure } from '../../reader.js'
import { CatFile, type GitObject } from './cat-file.js'
import { Git, noRepository } from './command.js'
import { readSettings, type Settings } from './settings.js'

/** Each absent object may cost a process. Past this many, listing them all is quicker. */
const MAX_SINGLE_MISSES = 8

const notInClone = failure(
  'source_unreadable',
  'The repository is a partial clone that lacks this file or its folder, and the provider never fetches.',
)
const damaged = failure('provider_unavailable', "The provider's repository is damaged: it lacks an object.")

/** A repository as one request sees it. Two processes serve it: one tells sizes, so that no huge file is unpacked. */
export class Repository {
  readonly #sizes: CatFile
  readonly #contents: CatFile
  readonly #absent = new Set<string>()
  #hasListedAbsent = false
  #tips: string[] = []
  #settings: Promise<Settings> | undefined
  #lfsFolder: Promise<string> | undefined

  private constructor(readonly git: Git) {
    this.#sizes = new CatFile(git, '--batch-check')
    this.#contents = new CatFile(git, '--batch')
  }

  static async using<Result>(path: string, signal: AbortSignal, task: (repository: Repository) => Promise<Result>) {
    const realPath = await realpath(path).catch(() => Promise.reject(noRepository(path)))
    const repository = new Repository(new Git(realPath, signal))
    try {
      return await task(repository)
    } finally {
      repository.#sizes.close()
      repository.#contents.close()
    }
  }

  /** The commit that git takes `ref` for, and then any other that a tag or branch of the same name points at. */
  async tipsOf(ref: string): Promise<[string, ...string[]]> {
    const tip = await this.#sizes.find(`${ref}^{}`)
    if (!tip)
      throw unavailable("The provider's branch or tag can't be read.", `Fetch ${ref}, or correct the key "ref".`)
    const others = new Set<string>()
    for (const prefix of /^(HEAD$|refs\/)/.test(ref) ? [] : ['refs/tags', 'refs/heads', 'refs/remotes']) {
      const other = await this.#sizes.find(`${prefix}/${ref}^{}`)
      if (other && other.oid !== tip.oid) others.add(other.oid)
    }
    this.#tips = [tip.oid, ...others]
    return [tip.oid, ...others]
  }

  async find(name: string): Promise<GitObject | Failure> {
    const found = this.#absent.has(name) ? undefined : await this.#sizes.find(name)
    if (found) return found
    if (!(await this.settings()).isPartialClone) return damaged
    if (this.#absent.add(name).size > MAX_SINGLE_MISSES && !this.#hasListedAbsent) await this.#listAbsent()
    return notInClone
  }

  async content(object: GitObject): Promise<Buffer> {
    if (!(await this.#contents.find(object.oid))) throw unavailable(damaged.detail)
    return this.#contents.content(object)
  }

  settings(): Promise<Settings> {
    this.#settings ??= readSettings(this.git)
    return this.#settings
  }

  /** Where Git LFS keeps its objects. All working trees of a repository share it. */
  lfsFolder(): Promise<string> {
    this.#lfsFolder ??= Promise.all([this.git.run(['rev-parse', '--git-common-dir']), this.settings()]).then(
      ([gitFolder, { lfsStorage }]) => {
        if (!gitFolder) throw noRepository(this.git.repo)
        return resolve(this.git.repo, gitFolder, lfsStorage, 'objects')
      },
    )
    return this.#lfsFolder
  }

  async #listAbsent(): Promise<void> {
    this.#hasListedAbsent = true
    const listed = await this.git.run([
      'rev-list',
      '--objects',
      '--no-walk',
      '--quiet',
      '--missing=print',
      ...this.#tips,
    ])
    for (const line of listed?.split('\n') ?? []) if (line.startsWith('?')) this.#absent.add(line.slice(1))
  }
}
