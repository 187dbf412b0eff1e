import { Problem } from '../protocol/errors.js'
import type { Connection } from '../store/database.js'
import { nodeKey, selectLeaves, selectNodes } from '../store/queries/ledger-tree.js'
import { Frontier, joinAll, LOWEST_STORED_LEVEL, type Span, type Subtree, subtreesOf } from './tree.js'

export const damaged = (project: string, what: string): Problem =>
  new Problem('internal', `The ledger of ${project} is damaged: ${what}. Run "source-recheck audit".`)

const indexesOf = ({ level, position }: Subtree): number[] =>
  Array.from({ length: 2 ** level }, (_, offset) => position * 2 ** level + offset)

/** Reads hashes of sealed leaves, which never change. One proof takes two queries and O(log n) rows. */
export class StoredTree {
  readonly #known = new Map<string, string>()

  constructor(
    readonly connection: Connection,
    readonly project: string,
  ) {}

  /** For each list of spans, their hashes. */
  async hashes(proofs: readonly Span[][]): Promise<string[][]> {
    const parts = proofs.map((spans) => spans.map(subtreesOf))
    await this.#load(parts.flat(2))
    return parts.map((proof) => proof.map((subtrees) => joinAll(subtrees.map((subtree) => this.#hashOf(subtree)))))
  }

  async proof(spans: Span[]): Promise<string[]> {
    return (await this.hashes([spans])).flat()
  }

  async frontier(size: number): Promise<Frontier> {
    const subtrees = subtreesOf([0, size])
    await this.#load(subtrees)
    return new Frontier(
      size,
      subtrees.map((subtree) => this.#hashOf(subtree)),
    )
  }

  #hashOf(subtree: Subtree): string {
    const hash = this.#known.get(nodeKey(subtree))
    if (hash === undefined) throw damaged(this.project, 'a part of its tree is missing')
    return hash
  }

  async #load(subtrees: readonly Subtree[]): Promise<void> {
    const { connection, project } = this
    const wanted = new Map(subtrees.map((subtree) => [nodeKey(subtree), subtree]))
    const unknown = [...wanted].flatMap(([key, subtree]) => (this.#known.has(key) ? [] : subtree))
    const keys = unknown.filter(({ level }) => level >= LOWEST_STORED_LEVEL).map(nodeKey)
    const low = unknown.filter(({ level }) => level < LOWEST_STORED_LEVEL)
    const indexes = [...new Set(low.flatMap(indexesOf))].map(String)
    const [nodes, rows] = await Promise.all([
      keys.length > 0 ? selectNodes(connection, { project, keys }) : [],
      indexes.length > 0 ? selectLeaves(connection, { project, indexes }) : [],
    ])
    for (const node of nodes) this.#known.set(nodeKey(node), node.hash)
    const leaves = new Map(rows.map(({ leafIndex, leaf }) => [leafIndex, leaf]))
    for (const subtree of low) {
      const tree = new Frontier()
      for (const leaf of indexesOf(subtree).flatMap((index) => leaves.get(index) ?? [])) tree.add(leaf)
      if (tree.size === 2 ** subtree.level) this.#known.set(nodeKey(subtree), tree.root)
    }
  }
}
