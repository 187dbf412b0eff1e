// The members of an audience. Callers know them by name, and the ledger by an opaque id.
import { randomUUID } from 'node:crypto'
import type { Fact } from '../../protocol/facts.js'
import type { Reason } from '../../protocol/types.js'
import type { Connection } from '../../store/database.js'
import { type Member, memberId, selectMembers } from '../../store/queries/members.js'
import type { RunState } from '../../store/queries/run-state.js'

/** As a `Target` holds it. */
export const audienceText = (names: readonly string[] | undefined): string | undefined =>
  names?.length ? JSON.stringify([...new Set(names)]) : undefined

/** Those of the step, then the request's further ones. */
export function membersOf({ bound = [], named = [] }: RunState): Member[] {
  const isBound = new Set(bound.map(({ actor }) => actor))
  return [...bound, ...named.filter(({ actor }) => !isBound.has(actor))]
}

/** Whom the providers are asked about, besides the run's actor. */
export const othersOf = (state: RunState): string[] =>
  state.bound || state.named
    ? membersOf(state).flatMap(({ actor }) => (actor === null || actor === state.actor ? [] : actor))
    : []

export interface Audience {
  /** By name. An erased member is named by its id. */
  ids: Map<string, string>
  /** Links the ids that are new. */
  facts: Fact[]
}

export function identify(state: RunState | undefined): Audience | undefined {
  if (!state?.bound && !state?.named) return undefined
  const audience: Audience = { ids: new Map(), facts: [] }
  // Such a step is denied anyway. A retry still names the erased member, and must not store that name again.
  const hasErased = state.bound?.some(({ actor }) => actor === null)
  for (const { id, actor } of membersOf(state)) {
    if (id !== null) audience.ids.set(actor ?? id, id)
    else if (actor !== null && !hasErased) {
      const link = { actor, salt: randomUUID() }
      const added = memberId({ project: state.project, ...link })
      audience.ids.set(actor, added)
      audience.facts.push({ kind: 'member.added', id: added, link })
    }
  }
  return audience
}

interface WithMembers {
  audience?: string[] | undefined
  reasons?: Reason[] | undefined
  notices?: Reason[] | undefined
}

/** Turns names into ids, or ids into names. What `others` lacks stays as it is. */
export function renamed<Shown extends WithMembers>(shown: Shown, others: ReadonlyMap<string, string>): Shown {
  const other = (member: string) => others.get(member) ?? member
  const inAll = (reasons: Reason[]) =>
    reasons.map((each) => (each.actor ? { ...each, actor: other(each.actor) } : each))
  const { audience, reasons, notices } = shown
  if (!audience) return shown
  const lists = { ...(reasons && { reasons: inAll(reasons) }), ...(notices && { notices: inAll(notices) }) }
  return { ...shown, ...lists, audience: audience.map(other) }
}

export const namesIn = ({ bound = [] }: RunState): Map<string, string> =>
  new Map(bound.flatMap(({ id, actor }) => (id === null || actor === null ? [] : [[id, actor]])))

/**
 * For the store. The reasons were found under `before`, and may name a member who has been erased since. One about a
 * member who was given no id is left out.
 */
export function withIds<Shown extends WithMembers>(shown: Shown, { ids }: Audience, before: RunState): Shown {
  const earlier = [...namesIn(before)].map(([id, actor]) => [actor, id] as const)
  const all = new Map([...earlier, ...ids])
  const hasId = ({ actor }: Reason) => actor === undefined || all.has(actor)
  return renamed({ ...shown, reasons: shown.reasons?.filter(hasId), notices: shown.notices?.filter(hasId) }, all)
}

/** For stored steps and decisions. */
export async function withNames<Shown extends WithMembers>(connection: Connection, shown: Shown[]): Promise<Shown[]> {
  const ids = [...new Set(shown.flatMap(({ audience = [] }) => audience))]
  if (ids.length === 0) return shown
  const names = new Map((await selectMembers(connection, { ids })).map(({ id, actor }) => [id, actor]))
  return shown.map((each) => renamed(each, names))
}

export const oneWithNames = async <Shown extends WithMembers>(connection: Connection, shown: Shown): Promise<Shown> =>
  (await withNames(connection, [shown]))[0] ?? shown
