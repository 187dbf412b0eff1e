import fc from 'fast-check'
import { expect, test } from 'vitest'
import { consistencySpans, Frontier, hashLeaf, inclusionSpans, type Span, subtreesOf } from '../../src/ledger/tree.js'
import { verifyConsistency, verifyInclusion } from '../../src/ledger/verify/index.js'
import { naive } from './support.js'

const leavesOf = (size: number) => Array.from({ length: size }, (_, index) => `leaf ${index}`)
const hashesOf = (leaves: string[], spans: Span[]) => spans.map((span) => naive.root(leaves.slice(...span)))
const sizeAndPlace = fc.integer({ min: 1, max: 140 }).chain((size) => fc.tuple(fc.constant(size), fc.nat(size - 1)))
const OTHER = 'ab'.repeat(32)
const spoiled = (proof: string[]) => [
  [...proof, OTHER],
  ...proof.flatMap((_, index) => [proof.with(index, OTHER), proof.toSpliced(index, 1)]),
]

test('the frontier gives the root and the nodes of the naive tree at every size', () => {
  const [tree, leaves] = [new Frontier(), leavesOf(70)]
  const stored = leaves.flatMap((leaf) => {
    const nodes = tree.add(leaf)
    expect(tree.root).toBe(naive.root(leaves.slice(0, tree.size)))
    return nodes
  })
  expect(stored.map(({ level, position }) => `${level}/${position}`).join(' ')).toBe('4/0 4/1 5/0 4/2 4/3 5/1 6/0')
  expect(stored.at(-2)!.hash).toBe(naive.root(leaves.slice(32, 64)))
})

test('an inclusion proof is the naive one, verifies, and does not once it is spoiled', () => {
  const property = fc.property(sizeAndPlace, ([size, index]) => {
    const leaves = leavesOf(size)
    const proof = hashesOf(leaves, inclusionSpans(index, size))
    const claim = { index, size, proof, leafHash: hashLeaf(leaves[index]!), root: naive.root(leaves) }
    expect(proof).toEqual(naive.path(index, leaves))
    expect(verifyInclusion(claim)).toBe(true)
    for (const change of [{ index: index + 1 }, { leafHash: OTHER }, ...spoiled(proof).map((proof) => ({ proof }))])
      expect(verifyInclusion({ ...claim, ...change })).toBe(false)
  })
  fc.assert(property, { seed: 1 })
})

test('a consistency proof is the naive one, verifies, and does not once it is spoiled', () => {
  const property = fc.property(sizeAndPlace, ([toSize, index]) => {
    const [leaves, fromSize] = [leavesOf(toSize), index + 1]
    const proof = hashesOf(leaves, consistencySpans(fromSize, toSize))
    const roots = { fromRoot: naive.root(leaves.slice(0, fromSize)), toRoot: naive.root(leaves) }
    const claim = { fromSize, toSize, proof, ...roots }
    expect(proof).toEqual(naive.subproof(fromSize, leaves))
    expect(verifyConsistency(claim)).toBe(true)
    for (const change of [{ fromRoot: OTHER }, { toRoot: OTHER }, ...spoiled(proof).map((proof) => ({ proof }))])
      expect(verifyConsistency({ ...claim, ...change })).toBe(false)
  })
  fc.assert(property, { seed: 2 })
})

test('a proof in a tree past 2^32 leaves needs O(log n) subtrees, and verifies', () => {
  const size = 2 ** 45 - 1
  expect(inclusionSpans(12_345, size).flatMap(subtreesOf).length).toBeLessThan(2 * 45)
  // The last leaf of 2^40 + 1 has one sibling: all the others.
  const tree = new Frontier(2 ** 40, [OTHER])
  tree.add('last')
  const claim = { index: 2 ** 40, size: 2 ** 40 + 1, leafHash: hashLeaf('last'), proof: [OTHER], root: tree.root }
  expect(verifyInclusion(claim)).toBe(true)
})

test.each([{ index: -1 }, { index: 0.5 }, { size: Number.NaN }, { proof: null }, { leafHash: 'zz', root: 'zz' }])(
  'a malformed claim is false, and does not throw: %o',
  (change) => {
    expect(verifyInclusion({ index: 0, size: 1, leafHash: OTHER, root: OTHER, proof: [], ...change } as any)).toBe(
      false,
    )
  },
)
