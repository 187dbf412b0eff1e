// What a text that someone typed or pasted may name.
import { sourceKey, sourceSchema } from '../protocol/shapes.js'
import type { Source } from '../protocol/types.js'
import { idSchema, textSchema } from '../protocol/values.js'
import { selectMemberIds } from '../store/queries/members.js'
import { selectRevocationsOf } from '../store/queries/revocations.js'
import { findRunState } from '../store/queries/run-state.js'
import { runsOfActor } from './actors.js'
import { type Kind, kindsOf } from './explain.js'
import type { ReportContext } from './paging.js'
import { listSources, sourcesLike } from './sources.js'

const MAX_PARTLY = 20

export interface Findings {
  /** For an attempt's id, its step. */
  records: { kind: Kind; id: string }[]
  actors: string[]
  /** Those with that name, and failing those, some that hold it. */
  sources: Source[]
  isExact: boolean
}

async function recordsOf(context: ReportContext, id: string): Promise<Findings['records']> {
  if (!idSchema.safeParse(id).success) return []
  const ofAttempt = (await findRunState(context.store.reader, { project: context.project, attempt: id }))?.step
  const records = (await kindsOf(context, id)).map((kind) => ({ kind, id }))
  return ofAttempt ? [...records, { kind: 'step', id: ofAttempt.id }] : records
}

async function isKnown(context: ReportContext, actor: string): Promise<boolean> {
  const { store, project } = context
  if (!textSchema.safeParse(actor).success) return false
  const found = await Promise.all([
    runsOfActor(context, actor, 1).then(({ runs }) => runs),
    selectRevocationsOf(store.reader, project, { actor }),
    selectMemberIds(store.reader, { project, actor }),
  ])
  return found.flat().length > 0
}

/** `provider/id` as a source. */
export function sourceIn(text: string): Source | undefined {
  const [, provider, id] = /^\s*([^/]+)\/(.+)$/s.exec(text) ?? []
  return sourceSchema.safeParse({ provider, id }).data
}

export async function find(context: ReportContext, text: string): Promise<Findings> {
  const records = await recordsOf(context, text.trim())
  const actors: string[] = []
  for (const name of new Set([text, text.trim(), text.trim().replace(/^actor\//, '')]))
    if (await isKnown(context, name)) actors.push(name)
  const named = sourceIn(text)
  const ofProvider = named
    ? (await sourcesLike(context, named.id)).filter(({ provider }) => provider === named.provider)
    : []
  const like = [...ofProvider, ...(await sourcesLike(context, text))]
  const sources = [...new Map(like.map((source) => [sourceKey(source), source])).values()]
  if (records.length + actors.length + sources.length > 0) return { records, actors, sources, isExact: true }
  return {
    records,
    actors,
    isExact: false,
    sources: (await listSources(context, { containing: text, limit: MAX_PARTLY })).sources,
  }
}
