// A denial over a long lineage is long too, and callers retry. So a repeat is stored as a reference to the first.
import QuickLru from 'quick-lru'
import { sha256 } from '../../protocol/digest.js'
import type { DecisionFact } from '../../protocol/facts.js'
import type { Reason } from '../../protocol/types.js'

/** Below this many reasons and steps, a reference would save little. */
const LONG_FROM = 10

/** The long denials that this process has stored, by the hash of their run and details. */
const stored = new QuickLru<string, string>({ maxSize: 10_000 })

/** Answers with the fact to store, and a function to call once it is durable. */
export function shortenRepeat(fact: DecisionFact): { fact: DecisionFact; onCommit?: () => void } {
  const { reasons, redo, drop, notices } = fact.details
  const length = [...reasons, ...(notices ?? [])].reduce(
    (sum, { steps = [] }) => sum + 1 + steps.length,
    redo.length + drop.length,
  )
  if (length < LONG_FROM) return { fact }
  const key = sha256(JSON.stringify([fact.run, fact.details]))
  const asBefore = stored.get(key)
  if (!asBefore) return { fact, onCommit: () => stored.set(key, fact.id) }
  const details = { ...fact.details, asBefore, reasons: codesOf(reasons), redo: [], drop: [] }
  return { fact: { ...fact, details: { ...details, notices: notices && codesOf(notices) } } }
}

const codesOf = (reasons: Reason[]): Reason[] => [
  ...new Map(reasons.map(({ code, detail }) => [code, { code, detail }])).values(),
]
