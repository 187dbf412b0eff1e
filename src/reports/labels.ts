import { groupBy } from './paging.js'
import { visible } from './text.js'

type Numbered = { id: string; name: string; ordinal: number }

/** Tells steps apart: one whose name another of `steps` has is given its number in its run. */
export function labelsAmong(steps: Numbered[]): (step: Numbered) => string {
  const byName = groupBy(steps, ({ name }) => name)
  return ({ id, name, ordinal }) =>
    byName.get(name)?.some((other) => other.id !== id) ? `${visible(name)} #${ordinal}` : visible(name)
}
