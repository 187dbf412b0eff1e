// RFC 9162, sections 2.1.3.2 and 2.1.4.2. Sizes go up to 2^53, so this divides where the RFC shifts.
import { hexToBytes } from '@noble/hashes/utils.js'
import { sha256Hex } from './bytes.js'

const isHash = (value: unknown): value is string => typeof value === 'string' && /^[0-9a-f]{64}$/.test(value)
const isCount = (value: number): boolean => Number.isSafeInteger(value) && value >= 0
const isPath = (proof: unknown): boolean => Array.isArray(proof) && Array.from(proof).every(isHash)
const half = (value: number): number => Math.floor(value / 2)

const join = (left: string, right: string): string => sha256Hex(hexToBytes(`01${left}${right}`))

export const hashLeaf = (leaf: string): string => sha256Hex(`\0${leaf}`)

/** For each step from `node` up to the root, whether the sibling is on the left. `last` is its level's last node. */
function siblingSides(node: number, last: number): boolean[] {
  const isLeft: boolean[] = []
  for (; last > 0; node = half(node), last = half(last)) {
    // The last node of a level may have no sibling, and then moves up as it is.
    if (node % 2 === 1 || node < last) isLeft.push(node % 2 === 1)
  }
  return isLeft
}

/** Whether the leaf with this hash is at `index` in the tree of `size` leaves that has `root`. */
export function verifyInclusion(claim: {
  index: number
  size: number
  leafHash: string
  proof: readonly string[]
  root: string
}): boolean {
  const { index, size, leafHash, proof, root } = claim
  if (!isCount(index) || !isCount(size) || index >= size || !isHash(leafHash) || !isPath(proof)) return false
  const isLeft = siblingSides(index, size - 1)
  if (proof.length !== isLeft.length) return false
  return root === proof.reduce((hash, other, step) => (isLeft[step] ? join(other, hash) : join(hash, other)), leafHash)
}

/** Whether the later tree begins with the earlier one. An empty tree proves nothing, so `fromSize` 0 is false. */
export function verifyConsistency(claim: {
  fromSize: number
  toSize: number
  fromRoot: string
  toRoot: string
  proof: readonly string[]
}): boolean {
  const { fromSize, toSize, fromRoot, toRoot, proof } = claim
  if (!isCount(fromSize) || !isCount(toSize) || fromSize === 0 || fromSize > toSize) return false
  if (!isHash(fromRoot) || !isPath(proof)) return false
  if (fromSize === toSize) return proof.length === 0 && fromRoot === toRoot
  // The path starts at the largest whole subtree that ends the earlier tree. If that is all of it, it is left out.
  let [node, last] = [fromSize - 1, toSize - 1]
  while (node % 2 === 1) [node, last] = [half(node), half(last)]
  const [start, ...path] = node === 0 ? [fromRoot, ...proof] : proof
  const isLeft = siblingSides(node, last)
  if (start === undefined || path.length !== isLeft.length) return false
  let [earlier, later] = [start, start]
  for (const [step, other] of path.entries()) {
    if (isLeft[step]) earlier = join(other, earlier)
    later = isLeft[step] ? join(other, later) : join(later, other)
  }
  return earlier === fromRoot && later === toRoot
}
