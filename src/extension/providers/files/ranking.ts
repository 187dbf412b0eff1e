import { yieldIfDue } from '../../../runtime/yield.js'
import { type Term, termsOf } from './terms.js'

// The constants of BM25.
const SATURATION = 1.2
const LENGTH_WEIGHT = 0.75
const STEM_WEIGHT = 0.4

/** Counts each term in a folded text, in one pass. */
function counterOf(terms: Term[]): (folded: string) => Map<Term, number> {
  const needles = new Map<string, { term: Term; weight: number }>()
  for (const term of terms) {
    needles.set(term.whole, { term, weight: 1 })
    if (term.stem) needles.set(term.stem, { term, weight: STEM_WEIGHT })
  }
  // Folded text holds nothing that a pattern would need escaped. The longest needle that fits is taken.
  const pattern = new RegExp([...needles.keys()].sort((a, b) => b.length - a.length).join('|'), 'g')
  return (folded) => {
    const counts = new Map<Term, number>()
    for (let match = pattern.exec(folded); match; match = pattern.exec(folded)) {
      const found = needles.get(match[0])
      if (found) counts.set(found.term, (counts.get(found.term) ?? 0) + found.weight)
      // Needles overlap: words share a space, and pairs a character.
      pattern.lastIndex = match.index + 1
    }
    return counts
  }
}

/**
 * The passages that match, best first, by BM25. It scans them all, because an inverted index of a few MB takes longer to
 * build than the first search may. No passage but those given affects the order.
 */
export async function rank<Passage extends { folded: string }>(passages: Passage[], goal: string, signal: AbortSignal) {
  const terms = termsOf(goal)
  if (terms.length === 0) return []
  const count = counterOf(terms)
  const hits: { passage: Passage; counts: Map<Term, number>; score: number }[] = []
  const passagesWith = new Map<Term, number>()
  let totalLength = 0
  for (const passage of passages) {
    await yieldIfDue()
    signal.throwIfAborted()
    totalLength += passage.folded.length
    const counts = count(passage.folded)
    if (counts.size > 0) hits.push({ passage, counts, score: 0 })
    for (const term of counts.keys()) passagesWith.set(term, (passagesWith.get(term) ?? 0) + 1)
  }
  for (const hit of hits) {
    const relativeLength = (hit.passage.folded.length * passages.length) / totalLength
    const damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * relativeLength)
    for (const [term, times] of hit.counts) {
      const rarity = Math.log((passages.length + 1) / ((passagesWith.get(term) ?? 0) + 0.5))
      hit.score += (rarity * times) / (times + damping)
    }
  }
  return hits.sort((a, b) => b.score - a.score).map(({ passage }) => passage)
}
