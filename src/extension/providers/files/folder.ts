import { constants, existsSync, readlinkSync, type Stats } from 'node:fs'
import { access, type FileHandle, lstat, open, readdir, realpath } from 'node:fs/promises'
import { join, sep } from 'node:path'
import { errorCode, outcomes, unavailable } from '../../driver.js'
import type { Failure } from '../../reader.js'
import { byNormalForm, inOtherForm, mayHaveOtherForm, misspelt, throughLink } from './spelling.js'

const HAS_PROC = process.platform === 'linux' && existsSync('/proc/self/fd')
// Without O_NONBLOCK, a FIFO swapped in for a file would hold a thread for good.
export const OPEN_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY

export function failureFor(error: unknown): Failure {
  const code = errorCode(error)
  if (code === 'ENOENT' || code === 'ENOTDIR' || code === 'ENAMETOOLONG') return outcomes.missing
  if (code === 'ELOOP') return throughLink
  return code === 'EACCES' || code === 'EPERM' ? outcomes.unreadable : outcomes.unavailable
}

/** Names that neither search nor `doctor` looks at. They can still be read. */
export const isSkipped = (name: string): boolean => name.startsWith('.') || name === 'node_modules'

const otherCase = (name: string): string => (name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase())

const isFailure = (found: Stats | Failure): found is Failure => 'ok' in found

/** The root as one request sees it. */
export class Folder {
  readonly #found = new Map<string, Promise<Stats | Failure>>()
  readonly #listings = new Map<string, Promise<Set<string>>>()
  readonly #spellings = new Map<string, Promise<Map<string, string>>>()

  private constructor(readonly root: string) {}

  /** The root itself may be a link, as with a `current` that points at the latest release. */
  static async at(root: string): Promise<Folder> {
    try {
      const [real] = await Promise.all([realpath(root), access(`${root}${sep}.`, constants.R_OK | constants.X_OK)])
      return new Folder(real)
    } catch {
      throw unavailable("The provider's root can't be read.", `Create the folder ${root}, or correct the key "root".`)
    }
  }

  /** Why the plain path `id` is not a regular file that is reached without a link, if it is not. */
  async refusal(id: string): Promise<Failure | undefined> {
    if (sep === '\\' && /[\\:]/.test(id)) return misspelt
    const found = await this.#find(id)
    // Where no name holds that backslash, it was meant as a separator.
    if (found === outcomes.missing && id.includes('\\')) return misspelt
    if (found === outcomes.missing && (await this.#existsInOtherForm(id))) return inOtherForm
    if (isFailure(found)) return found
    return found.isFile() ? undefined : outcomes.unreadable
  }

  /** Opens a file that `refusal` passed. A link may have been swapped in since, so it checks what it opened. */
  async open(id: string): Promise<{ file: FileHandle; stats: Stats } | Failure> {
    const path = join(this.root, id)
    const file = await open(path, OPEN_FLAGS)
    try {
      const stats = await file.stat()
      if (stats.isFile() && (await isAt(path, file, stats))) return { file, stats }
    } catch {
      // It moved while it was opened.
    }
    await file.close()
    return outcomes.unavailable
  }

  /** From the root down, so that a long id costs no more than the folders of it that exist. */
  async #find(id: string): Promise<Stats | Failure> {
    let path = this.root
    let found: Stats | Failure = outcomes.missing
    for (const name of id.split('/')) {
      const looked = this.#found.get(join(path, name)) ?? this.#look(path, name).catch(failureFor)
      path = join(path, name)
      this.#found.set(path, looked)
      found = await looked
      if (isFailure(found)) break
    }
    return found
  }

  async #look(folder: string, name: string): Promise<Stats | Failure> {
    const [stats, mayBeAlias] = await Promise.all([lstat(join(folder, name)), mayFold(folder, name)])
    if (stats.isSymbolicLink()) return throughLink
    return mayBeAlias && !(await this.#list(folder)).has(name) ? misspelt : stats
  }

  async #existsInOtherForm(id: string): Promise<boolean> {
    if (!mayHaveOtherForm(id)) return false
    let stored = ''
    for (const name of id.split('/')) {
      const spellings = mayHaveOtherForm(name) ? await this.#spellingsIn(stored) : undefined
      stored += `${stored && '/'}${spellings?.get(name.normalize()) ?? name}`
      if (isFailure(await this.#find(stored))) return false
    }
    return true
  }

  #spellingsIn(id: string): Promise<Map<string, string>> {
    const spellings = this.#spellings.get(id) ?? this.#list(join(this.root, id)).then(byNormalForm, () => new Map())
    this.#spellings.set(id, spellings)
    return spellings
  }

  #list(folder: string): Promise<Set<string>> {
    const listing = this.#listings.get(folder) ?? readdir(folder).then((names) => new Set(names))
    this.#listings.set(folder, listing)
    return listing
  }
}

/** Whether this file system may take `name` for another: by case, by Unicode form, or as a short name of Windows. */
async function mayFold(folder: string, name: string): Promise<boolean> {
  if (/~\d|[. ]$/.test(name)) return true
  const others = new Set([otherCase(name), name.normalize('NFC'), name.normalize('NFD')])
  others.delete(name)
  for (const other of others) if (await lstat(join(folder, other)).catch(() => false)) return true
  return false
}

async function isAt(path: string, file: FileHandle, stats: Stats): Promise<boolean> {
  if (HAS_PROC) {
    const opened = readlinkSync(`/proc/self/fd/${file.fd}`)
    // A file that was replaced after it was opened is still a version that stood during this request.
    return opened === path || opened === `${path} (deleted)`
  }
  const [real, current] = await Promise.all([realpath(path), lstat(path)])
  return real === path && current.ino === stats.ino && current.dev === stats.dev
}
