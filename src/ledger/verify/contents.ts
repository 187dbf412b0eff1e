import { sha256Hex } from './bytes.js'
import type { Checkpoint } from './note.js'

/**
 * The text of the note that says which step a bundle is for, and which entries it holds. The entries' own numbering
 * shows a gap in a lineage; this also shows the loss of a decision, or of an open step's last record.
 * Its second line is no number, so it can't pass for a checkpoint.
 */
export function contentsText({ origin, size, root }: Checkpoint, stepId: string, indexes: readonly number[]): string {
  const listed = sha256Hex(indexes.toSorted((a, b) => a - b).join(','))
  return `source-recheck bundle v1\nstep ${stepId}\ntree ${origin} ${size} ${root}\nentries ${listed}\n`
}

export const stepIdIn = (text: string): string | undefined => /^step (\S+)$/m.exec(text)?.[1]
