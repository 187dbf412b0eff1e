import type { Explanation } from './explain.js'
import { count, numberText, visible } from './text.js'

const MAX_NAMES = 8

function listText(names: string[]): string {
  const more = names.length > MAX_NAMES ? `, and ${numberText(names.length - MAX_NAMES)} more` : ''
  return names.slice(0, MAX_NAMES).map(visible).join(', ') + more
}

/** What to do about a denial, as sentences in order. */
export function nextSteps({ answer, lineage }: Pick<Explanation, 'answer' | 'lineage'>): string[] {
  if (!answer) return []
  const { redo, drop } = answer.decision
  const byId = new Map(lineage.steps.map((step) => [step.id, step]))
  const sentences = [...new Set(answer.causes.map(({ advice }) => advice))]
  if (redo.length > 0) {
    const names = listText(redo.map(({ name }) => name))
    const isDone = redo.every(({ step }) => byId.get(step)?.status === 'discarded')
    sentences.push(
      isDone
        ? `Discarded already, to be run again: ${names}.`
        : `Discard ${count(redo.length, 'step')} and run ${redo.length === 1 ? 'it again' : 'them again, in this order'}: ${names}.`,
    )
  }
  if (drop.length > 0)
    sentences.push(`Leave out what comes from other runs: ${listText(drop.map((id) => byId.get(id)?.name ?? id))}.`)
  return sentences
}
