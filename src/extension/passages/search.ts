// Finds any number of passages in one pass over a source: a line's fingerprint says where one may be, and SHA-256 confirms it.
import { sha256 } from '../../protocol/digest.js'
import { areWholeLines, forEachLine, type Pause } from './lines.js'

/** Keeps the search linear in a source whose lines all repeat. What is not found within it counts as gone. */
const MAX_PASSES = 8
/** What starting a hash, and looking at a place, cost, counted in bytes hashed. */
const [HASH_COST, LOOK_COST] = [256, 4]
const PAUSE_EVERY = 512 * 1024

export interface Sought {
  length: number
  sha256: string
  /** The offset in the passage of one of its lines, and that line's fingerprint. */
  anchor: number
  fingerprint: number
}

/** The passages that have one anchor line, at one offset, and one length. */
interface Shape {
  anchor: number
  length: number
  hashes: Set<string>
}

function shapesOf(passages: readonly Sought[]): Map<number, Map<string, Shape>> {
  const byFingerprint = new Map<number, Map<string, Shape>>()
  for (const { fingerprint, anchor, length, sha256 } of passages) {
    const shapes = byFingerprint.get(fingerprint) ?? new Map<string, Shape>()
    const shape = shapes.get(`${anchor} ${length}`) ?? { anchor, length, hashes: new Set() }
    shape.hashes.add(sha256)
    byFingerprint.set(fingerprint, shapes.set(`${anchor} ${length}`, shape))
  }
  return byFingerprint
}

/** By SHA-256, up to `enough` offsets at which each passage stands as whole lines. */
export async function search(bytes: Buffer, passages: readonly Sought[], enough: number, pause: Pause) {
  const byFingerprint = shapesOf(passages)
  const offsets = new Map<string, number[]>()
  const budget = passages.reduce(
    (sum, { length }) => sum + enough * (length + HASH_COST),
    MAX_PASSES * bytes.length + PAUSE_EVERY,
  )
  let [spent, pausedAt] = [0, 0]

  function look(start: number, { length, hashes }: Shape): void {
    spent += LOOK_COST
    if (!areWholeLines(bytes, start, start + length)) return
    spent += length + HASH_COST
    const hash = sha256(bytes.subarray(start, start + length))
    const found = offsets.get(hash) ?? []
    if (!hashes.has(hash)) return
    if (!found.includes(start)) offsets.set(hash, [...found, start])
    if (offsets.get(hash)?.length === enough) hashes.delete(hash)
  }

  async function lookAround(line: number, fingerprint: number, shapes: Map<string, Shape>): Promise<boolean> {
    for (const [key, shape] of shapes) {
      look(line - shape.anchor, shape)
      if (shape.hashes.size === 0) shapes.delete(key)
      if (spent - pausedAt < PAUSE_EVERY) continue
      pausedAt = spent
      await pause()
    }
    if (shapes.size === 0) byFingerprint.delete(fingerprint)
    return spent <= budget && byFingerprint.size > 0
  }

  if (passages.length > 0) {
    await forEachLine(bytes, pause, (line, fingerprint) => {
      const shapes = byFingerprint.get(fingerprint)
      return !shapes || lookAround(line, fingerprint, shapes)
    })
  }
  return { offsets, isComplete: spent <= budget }
}
