import { createHash } from 'node:crypto'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Frontier } from '../../../src/ledger/tree.js'
import { verifyCheckpoint, verifyConsistency, verifyInclusion } from '../../../src/ledger/verify/index.js'
import { success } from '../../support/project.js'
import { onBothStores } from '../../support/suite.js'
import { patience, runs } from '../settings.js'

const digest = (...parts: Buffer[]) => createHash('sha256').update(Buffer.concat(parts)).digest()

/** RFC 9162, section 2.1.1, as it is written. */
function treeHash(leaves: string[]): Buffer {
  if (leaves.length === 0) return digest()
  if (leaves.length === 1) return digest(Buffer.of(0), Buffer.from(leaves[0]))
  let split = 1
  while (split * 2 < leaves.length) split *= 2
  return digest(Buffer.of(1), treeHash(leaves.slice(0, split)), treeHash(leaves.slice(split)))
}

const naiveRoot = (leaves: string[]) => treeHash(leaves).toString('hex')

function rootOf(leaves: string[]) {
  const tree = new Frontier()
  for (const leaf of leaves) tree.add(leaf)
  return tree.root
}

const flipped = (hash: string, bit: number) =>
  (BigInt(`0x${hash}`) ^ (1n << BigInt(bit % 256))).toString(16).padStart(64, '0')

test('the empty root is the SHA-256 of nothing', () => {
  expect(rootOf([])).toBe('e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855')
})

test('the root is the naive one, and a flipped bit in any leaf changes it', patience, () => {
  const someLeaves = fc.array(fc.string({ minLength: 1 }), { minLength: 1, maxLength: 70, size: 'max' })
  const property = fc.property(someLeaves, fc.nat(), fc.nat(), fc.nat(6), (leaves, which, at, bit) => {
    const index = which % leaves.length
    const bytes = Buffer.from(leaves[index])
    bytes[at % bytes.length] ^= 1 << bit
    expect(rootOf(leaves)).toBe(naiveRoot(leaves))
    expect(rootOf(leaves.with(index, bytes.toString()))).not.toBe(rootOf(leaves))
  })
  fc.assert(property, runs(200))
})

onBothStores('a served ledger', (world) => {
  test('every proof verifies against the naive root, and none does with a flipped bit', patience, async () => {
    const { project, run } = await world()
    const get = async (route: string) => success(await project.get(`/ledger/${route}`))
    // Sealed in uneven pieces, and past two levels of stored nodes.
    for (const count of [1, 13, 0, 17, 36]) {
      await Promise.all(Array.from({ length: count }, () => run.gate([])))
      await get('checkpoint')
    }
    const { size, root } = verifyCheckpoint((await project.get('/ledger/checkpoint')).text, (await get('keys')).keys[0])
    const leaves = (await get('entries?from=0&limit=1000')).entries.map(({ leaf }) => leaf)
    expect([size, root]).toEqual([69, naiveRoot(leaves)])

    async function check(index: number, size: number, bit: number) {
      const [root, fromRoot] = [size, index + 1].map((count) => naiveRoot(leaves.slice(0, count)))
      const inclusion = { index, size, root, leafHash: naiveRoot([leaves[index]]) }
      const consistency = { fromSize: index + 1, toSize: size, fromRoot, toRoot: root }
      const claims: [string, (proof: string[]) => boolean][] = [
        [`inclusion?index=${index}&size=${size}`, (proof) => verifyInclusion({ ...inclusion, proof })],
        [`consistency?from=${index + 1}&to=${size}`, (proof) => verifyConsistency({ ...consistency, proof })],
      ]
      for (const [route, holds] of claims) {
        const { proof } = await get(route)
        const damaged = proof.flatMap((hash, at) => [proof.with(at, flipped(hash, bit)), proof.toSpliced(at, 1)])
        expect(holds(proof), route).toBe(true)
        expect([...damaged, [...proof, root]].filter(holds), route).toEqual([])
      }
    }

    for (const index of leaves.keys()) await check(index, size, index)
    const earlier = fc.integer({ min: 1, max: size })
    await fc.assert(
      fc.asyncProperty(earlier, fc.nat(), fc.nat(), (size, index, bit) => check(index % size, size, bit)),
      runs(30),
    )
  })
})
