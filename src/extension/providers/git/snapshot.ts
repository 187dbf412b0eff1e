import { limits } from '../../../protocol/limits.js'
import { Fault, outcomes, unavailable, type Work } from '../../origin.js'
import type { Failure } from '../../reader.js'
import { pace } from '../../reading/content.js'
import type { CatFile } from './cat-file.js'

const MODES = { folder: '40000', link: '120000', submodule: '160000' }

/** By name, as Latin-1: git's names are bytes. */
type Tree = Map<string, { mode: string; oid: string }>

/** Each entry is its mode, a space, its name, NUL, and the bytes of its object id. */
async function parseTree(bytes: Buffer, oidBytes: number): Promise<Tree> {
  const tree: Tree = new Map()
  for (let at = 0; at < bytes.length; ) {
    const space = bytes.indexOf(0x20, at)
    const nul = bytes.indexOf(0, space)
    if (space < 0 || nul < 0) throw unavailable("The provider's repository is damaged.")
    const mode = bytes.toString('latin1', at, space).replace(/^0/, '')
    at = nul + 1 + oidBytes
    tree.set(bytes.toString('latin1', space + 1, nul), { mode, oid: bytes.toString('hex', nul + 1, at) })
    if (tree.size % 1000 === 0) await pace(1000 * 1024)
  }
  return tree
}

/** The files of a branch or tag at one moment. The ref is looked up once, so a batch never mixes two commits. */
export class Snapshot {
  readonly #trees = new Map<string, Tree>()

  constructor(
    private readonly objects: CatFile,
    private readonly ref: string,
    private readonly work: Work,
  ) {}

  root(): Promise<Tree> {
    return this.#tree(`${this.ref}^{tree}`)
  }

  /** The object id of the regular file at the plain path `id`. */
  async blobAt(id: string): Promise<string | Failure> {
    const names = Buffer.from(id).toString('latin1').split('/')
    let tree = await this.root()
    for (const [depth, name] of names.entries()) {
      const entry = tree.get(name)
      const isLast = depth === names.length - 1
      if (!entry) return outcomes.missing
      if (entry.mode === MODES.link) return outcomes.forbidden
      if (entry.mode === MODES.submodule) return outcomes.unreadable
      if (entry.mode !== MODES.folder) return isLast ? entry.oid : outcomes.missing
      if (!isLast) tree = await this.#tree(entry.oid)
    }
    return outcomes.unreadable
  }

  async #tree(name: string): Promise<Tree> {
    const known = this.#trees.get(name)
    if (known) return known
    const found = await this.objects.find(name)
    if (!found)
      throw unavailable("The provider's branch or tag can't be read.", `Fetch ${this.ref}, or correct the key "ref".`)
    if (found.size > limits.maxSourceBytes)
      throw new Fault('limit_exceeded', "A folder's list of names is over the limit of 16 MiB.")
    await this.work.hold(found.size)
    const tree = await parseTree(await this.objects.content(found), found.oid.length / 2)
    this.#trees.set(name, tree)
    return tree
  }
}
