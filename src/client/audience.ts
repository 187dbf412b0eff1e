import type { Lineage } from './lineage.js'

/** `undefined` for none, which a gateway of 0.1.0 takes too. */
export type Audience = string[] | undefined

/** The members that a caller named, with those of the steps that it acts in. */
export function audienceOf(
  named: readonly string[] | undefined,
  steps: readonly (Lineage | undefined)[] = [],
): Audience {
  const isList = Array.isArray(named) && [...named].every((name) => typeof name === 'string' && name !== '')
  if (named !== undefined && !isList) throw new TypeError("`audience` must be a list of actors, such as ['bob'].")
  const all = new Set([...(named ?? []), ...steps.flatMap((step) => step?.audience ?? [])])
  return all.size > 0 ? [...all] : undefined
}
