// Keeps what a turn of a long chat stores from growing with the chat.
import { hashValue } from '../../client/adapter.js'
import type { Handle } from '../../client/index.js'
import { digest, formsOf } from './digest.js'
import type { Values } from './engine.js'
import { type Lineage, lineageIn } from './lineage.js'
import { type Sight, trace } from './trace.js'
import { writtenBy } from './update.js'

/** It covers the value too, so a handle that was edited is not taken for the one that passed a gate. */
export const nameOf = ({ step, value }: Handle): string => hashValue([step, value])

/**
 * Leaves out each handle that another of `uses` descends from, since a gate on that one covers it. A step that reread hides
 * the changes behind it, so it stands for its ancestors only where the consumer `rereads` too.
 */
export function withoutAncestors(uses: readonly Handle[], lineage: Lineage, rereads: boolean): Handle[] {
  const names = new Map([...new Set([...lineage, ...uses])].map((handle) => [handle, nameOf(handle)]))
  const standing = lineage.filter(({ value }) => rereads || !value.rereads)
  const parents = new Map(standing.map((handle) => [names.get(handle), handle.value.parents ?? []]))
  const ancestors = new Set(uses.flatMap((handle) => parents.get(names.get(handle)) ?? []))
  for (const name of ancestors) for (const parent of parents.get(name) ?? []) ancestors.add(parent)
  return uses.filter((handle) => !ancestors.has(names.get(handle) ?? ''))
}

/** The steps in the channel that are behind nothing in `state`, and nothing in the turn's `input`. */
export function unusedSteps(state: Values, input: Values, sight: Sight): string[] {
  const lineage = lineageIn(state)
  try {
    const used = new Set(lineage.length > 0 ? trace(state, sight).used : [])
    const incoming = new Set(writtenBy(input).flatMap(([, value]) => [value, ...formsOf(value)].map(digest)))
    const comesBack = ({ value }: Lineage[number]) =>
      value.writes.some(({ whole, pieces }) => [whole, ...pieces].some((hash) => incoming.has(hash)))
    return lineage.filter((handle) => !used.has(handle) && !comesBack(handle)).map(({ step }) => step)
  } catch {
    // A key that no gated node reads may hold what can't be hashed.
    return []
  }
}
