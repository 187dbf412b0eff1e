// The shape of an RFC 9162 tree. Pure.
import { hash } from 'node:crypto'

/** The levels below this are not stored, but computed from at most 16 leaves: an eighth of a row for each entry. */
export const LOWEST_STORED_LEVEL = 4

/** The 2^level leaves from position * 2^level. */
export interface Subtree {
  level: number
  position: number
}

export interface TreeNode extends Subtree {
  hash: string
}

/** The leaves from `start` up to, and without, `end`. */
export type Span = [start: number, end: number]

export const hashLeaf = (leaf: string): string => hash('sha256', `\0${leaf}`, 'hex')

const join = (left: string, right: string): string => hash('sha256', Buffer.from(`01${left}${right}`, 'hex'), 'hex')

/** The hash of whole subtrees that lie side by side, the largest first. */
export const joinAll = (hashes: readonly string[]): string =>
  hashes.length === 0 ? hash('sha256', '', 'hex') : hashes.reduceRight((right, left) => join(left, right))

const highestLevel = (leaves: number): number => leaves.toString(2).length - 1

/** The whole subtrees that make up a span, the largest first. */
export function subtreesOf([start, end]: Span): Subtree[] {
  const subtrees: Subtree[] = []
  for (let next = start; next < end; ) {
    const level = highestLevel(end - next)
    subtrees.push({ level, position: next / 2 ** level })
    next += 2 ** level
  }
  return subtrees
}

/** Walks from the root towards a leaf until `hasArrived`. The siblings on the way come lowest first. */
function descend(index: number, size: number, hasArrived: (span: Span) => boolean): { siblings: Span[]; span: Span } {
  const siblings: Span[] = []
  let span: Span = [0, size]
  while (!hasArrived(span)) {
    const [start, end]: Span = span
    const middle = start + 2 ** highestLevel(end - start - 1)
    siblings.unshift(index < middle ? [middle, end] : [start, middle])
    span = index < middle ? [start, middle] : [middle, end]
  }
  return { siblings, span }
}

export const inclusionSpans = (index: number, size: number): Span[] =>
  descend(index, size, ([start, end]) => end - start === 1).siblings

export function consistencySpans(from: number, to: number): Span[] {
  if (from === 0) return []
  const { siblings, span } = descend(from - 1, to, ([, end]) => end === from)
  return span[0] === 0 ? siblings : [span, ...siblings]
}

/** The right edge of a tree: all that it takes to add leaves. */
export class Frontier {
  readonly #hashes: string[]

  /** `hashes` are those of `subtreesOf([0, size])`. */
  constructor(
    public size = 0,
    hashes: readonly string[] = [],
  ) {
    this.#hashes = [...hashes]
  }

  get root(): string {
    return joinAll(this.#hashes)
  }

  /** Returns the nodes to store that the leaf completes. */
  add(leaf: string): TreeNode[] {
    const completed: TreeNode[] = []
    let hash = hashLeaf(leaf)
    for (let level = 1, position = this.size++; position % 2 === 1; level++) {
      position = (position - 1) / 2
      hash = join(this.#hashes.pop() as string, hash)
      if (level >= LOWEST_STORED_LEVEL) completed.push({ level, position, hash })
    }
    this.#hashes.push(hash)
    return completed
  }
}
