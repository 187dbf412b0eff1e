import { limits } from '../../../protocol/limits.js'
import { yieldIfDue } from '../../../runtime/yield.js'
import { type DriverContext, missingButAllowed, outcomes, ProviderError, unavailable } from '../../driver.js'
import type { Failure } from '../../reader.js'
import { byNormalForm, inOtherForm, mayHaveOtherForm, throughLink } from '../files/spelling.js'
import type { Repository } from './repository.js'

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
    if (tree.size % 1000 === 0) await yieldIfDue()
  }
  return tree
}

const asBytes = (name: string): string => Buffer.from(name).toString('latin1')

const submodule = { ...outcomes.unreadable, detail: 'This path is in a submodule, which needs a provider of its own.' }

/** The files of one commit, so that a batch never mixes two. */
export class Snapshot {
  /** The object id of each `.gitattributes` beside or above the paths that were looked up, by its path. */
  readonly attributeFiles = new Map<string, string>()
  readonly #trees = new Map<string, Tree | Failure>()
  readonly #spellings = new Map<Tree, Map<string, string>>()

  constructor(
    private readonly repository: Repository,
    private readonly tip: string,
    private readonly context: DriverContext,
  ) {}

  /** The object id of the regular file at the plain path `id`. */
  async blobAt(id: string): Promise<string | Failure> {
    const found = await this.#walk(id, (_, name) => name)
    if (found !== missingButAllowed || !mayHaveOtherForm(id)) return found
    const other = await this.#walk(id, (tree, name) => this.#spellingsIn(tree).get(name.normalize()) ?? name)
    return typeof other === 'string' ? inOtherForm : found
  }

  async #walk(id: string, spell: (tree: Tree, name: string) => string): Promise<string | Failure> {
    const names = id.split('/')
    let [oid, folder] = [`${this.tip}^{tree}`, '']
    for (const [depth, name] of names.entries()) {
      const tree = await this.#tree(oid)
      if ('ok' in tree) return tree
      const attributes = tree.get('.gitattributes')
      if (attributes?.mode.startsWith('100')) this.attributeFiles.set(`${folder}.gitattributes`, attributes.oid)
      const entry = tree.get(asBytes(spell(tree, name)))
      if (!entry) return missingButAllowed
      if (entry.mode === MODES.link) return throughLink
      if (entry.mode === MODES.submodule) return submodule
      if (entry.mode !== MODES.folder) return depth === names.length - 1 ? entry.oid : missingButAllowed
      oid = entry.oid
      folder += `${spell(tree, name)}/`
    }
    return outcomes.unreadable
  }

  #spellingsIn(tree: Tree): Map<string, string> {
    const spellings =
      this.#spellings.get(tree) ??
      byNormalForm([...tree.keys()].filter(mayHaveOtherForm).map((name) => Buffer.from(name, 'latin1').toString()))
    this.#spellings.set(tree, spellings)
    return spellings
  }

  async #tree(name: string): Promise<Tree | Failure> {
    const tree = this.#trees.get(name) ?? (await this.#readTree(name))
    this.#trees.set(name, tree)
    return tree
  }

  async #readTree(name: string): Promise<Tree | Failure> {
    const found = await this.repository.find(name)
    if ('ok' in found) return found
    if (found.size > limits.maxSourceBytes)
      throw new ProviderError('limit_exceeded', "A folder's list of names is over the limit of 16 MiB.")
    await this.context.hold(found.size)
    return parseTree(await this.repository.content(found), found.oid.length / 2)
  }
}
