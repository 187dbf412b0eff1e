import type { Entry } from '../../protocol/facts.js'
import { sha256Hex } from './bytes.js'
import { completeLineage } from './completeness.js'
import { contentsText, stepIdIn } from './contents.js'
import { VerificationError } from './error.js'
import { hashLeaf, verifyInclusion } from './merkle.js'
import { type Checkpoint, openNote, verifyCheckpoint } from './note.js'
import { type ProvenDecision, type ProvenStep, showDecisions, showSteps } from './summary.js'

export interface VerifiedBundle {
  checkpoint: Checkpoint
  /** The id of the step that the bundle is for. */
  step: string
  /** That step, then its ancestors. */
  steps: ProvenStep[]
  /** Oldest first. */
  decisions: ProvenDecision[]
}

interface Proven {
  index: number
  leaf: string
  body: string
  proof: string[]
}

const isText = (value: unknown): value is string => typeof value === 'string' && value.isWellFormed()

const isProven = (entry: Partial<Proven> | null): entry is Proven =>
  Number.isSafeInteger(entry?.index) && isText(entry?.leaf) && isText(entry.body)

function readBundle(bundle: unknown): { checkpoint: string; contents: string; entries: Proven[] } {
  const { checkpoint, contents, entries } = Object(bundle) as Record<string, unknown>
  if (isText(checkpoint) && contents === undefined) {
    throw new VerificationError(
      'incomplete',
      'The bundle lacks `contents`, the signed list of its entries. Keep the reply as the gateway gave it.',
    )
  }
  if (!isText(checkpoint) || !isText(contents) || !Array.isArray(entries) || !entries.every(isProven)) {
    throw new VerificationError(
      'malformed',
      'A bundle is {checkpoint, contents, entries: [{index, leaf, body, proof}]}.',
    )
  }
  return { checkpoint, contents, entries: entries.toSorted((a, b) => a.index - b.index) }
}

function openEntry({ index, leaf, body, proof }: Proven, { size, root }: Checkpoint): Entry {
  if (!verifyInclusion({ index, size, leafHash: hashLeaf(leaf), proof, root })) {
    throw new VerificationError('entry_invalid', `Entry ${index} is not in the signed tree.`)
  }
  if ((JSON.parse(leaf) as { digest: string }).digest !== sha256Hex(body)) {
    throw new VerificationError('entry_invalid', `The body of entry ${index} is not the one that was sealed.`)
  }
  return JSON.parse(body) as Entry
}

function checkBundle(bundle: unknown, key: string): VerifiedBundle {
  const given = readBundle(bundle)
  const checkpoint = verifyCheckpoint(given.checkpoint, key)
  const contents = openNote(given.contents, key, 'list of contents')
  const entries = given.entries.map((entry) => openEntry(entry, checkpoint))
  const step = stepIdIn(contents) ?? ''
  const lineage = completeLineage(entries, step)
  const indexes = given.entries.map(({ index }) => index)
  if (contents !== contentsText(checkpoint, step, indexes)) {
    throw new VerificationError('incomplete', 'The bundle does not hold the entries that it was issued with.')
  }
  return { checkpoint, step, steps: showSteps(lineage, entries), decisions: showDecisions(entries) }
}

/**
 * Checks a step's bundle, parsed from JSON, against a verifier key, and returns what it proves.
 * Throws a VerificationError for any bundle that does not verify.
 */
export function verifyBundle(bundle: unknown, key: string): VerifiedBundle {
  try {
    return checkBundle(bundle, key)
  } catch (cause) {
    if (cause instanceof VerificationError) throw cause
    throw Object.assign(new VerificationError('malformed', 'The bundle holds an entry of an unknown form.'), { cause })
  }
}
