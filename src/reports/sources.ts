// The sources that a project's steps have recorded.
import { Problem } from '../protocol/errors.js'
import { sourceKey } from '../protocol/shapes.js'
import type { Source } from '../protocol/types.js'
import { textSchema } from '../protocol/values.js'
import { selectSomeHolders } from '../store/queries/reports/records.js'
import { type SourceName, selectSourceAt, selectSourcesAfter } from '../store/queries/reports/sources.js'
import { selectRevokedSources } from '../store/queries/revocations.js'
import type { ReportContext } from './paging.js'
import { UNSEEN } from './text.js'

const MAX_LOOKED_AT = 20_000
const AT_ONCE = 200
const MAX_GUESSES = 24
const NEIGHBOURS = 50

const startingAt = (id: string): SourceName => ({ id, provider: '', project: '' })

/** What is left of a name when all that is easily overlooked is taken out. */
const plain = (name: string): string =>
  name
    .replace(UNSEEN, '')
    .replace(/\p{Cf}/gu, '')
    .normalize('NFC')
    .trim()

/** The cursor names a receipt, since the source at which a page ends may be another project's. */
async function sourceAt({ store }: ReportContext, cursor: string): Promise<SourceName> {
  const [, step = '', record, position] = /^(\w{1,64})\.(\d{1,9})\.(\d{1,9})$/.exec(cursor) ?? []
  const [found] = step
    ? await selectSourceAt(store.reader, { step, record: Number(record), position: Number(position) })
    : []
  if (!found) throw new Problem('invalid_request', 'The list has changed. Begin it again.')
  return found
}

/** In the order of their ids. A page looks at a bounded number, so it may be short and yet have a `next`. */
export async function listSources(
  context: ReportContext,
  { containing, cursor, limit }: { containing: string; cursor?: string | undefined; limit: number },
): Promise<{ sources: Source[]; next: string | undefined }> {
  const wanted = plain(containing).toLowerCase()
  const sources: Source[] = []
  let [after, next] = [cursor === undefined ? startingAt('') : await sourceAt(context, cursor), cursor]
  for (let seen = 0; seen < MAX_LOOKED_AT; seen += AT_ONCE) {
    const rows = await selectSourcesAfter(context.store.reader, { ...after, limit: AT_ONCE })
    for (const { id, provider, project, step, record, position } of rows) {
      if (project === context.project && plain(`${provider}/${id}`).toLowerCase().includes(wanted)) {
        if (sources.length === limit) return { sources, next }
        sources.push({ provider, id })
      }
      ;[after, next] = [{ id, provider, project }, `${step}.${record}.${position}`]
    }
    if (rows.length < AT_ONCE) return { sources, next: undefined }
    await context.deadline.pause()
  }
  return { sources, next }
}

export const isRecorded = async ({ store, project }: ReportContext, { provider, id }: Source): Promise<boolean> =>
  (await selectSomeHolders(store.reader, { project, provider, id, limit: 1 })).length > 0

/** The `sourceKey` of each that is revoked. */
export async function revokedSources({ store, project }: ReportContext, sources: Source[]): Promise<Set<string>> {
  const ids = sources.map(({ id }) => id)
  return new Set((await selectRevokedSources(store.reader, { project, ids })).map(sourceKey))
}

/** The ids that a pasted address may stand for: each tail of its path, decoded or not. */
function idsInUrl(text: string): string[] {
  if (!/^\w+:\/\//.test(text) || !URL.canParse(text)) return []
  const { pathname, search } = new URL(text)
  const tails = pathname.split('/').map((_, index, parts) => parts.slice(index + 1).join('/'))
  const decoded = (tail: string) => new URLSearchParams(`=${tail.replace(/[+&]/g, encodeURIComponent)}`).get('') ?? tail
  return tails.flatMap((tail) => [tail + search, decoded(tail) + search, tail, decoded(tail)])
}

/** The recorded sources, of any provider, whose id is `text` or looks like it, or that its address leads to. */
export async function sourcesLike({ store, project, deadline }: ReportContext, text: string): Promise<Source[]> {
  const guesses = [...new Set([text, plain(text), ...idsInUrl(plain(text))])].filter(
    (id) => textSchema.safeParse(id).success,
  )
  const found = new Map<string, Source>()
  for (const guess of guesses.slice(0, MAX_GUESSES)) {
    for (const { id, provider, project: owner } of await selectSourcesAfter(store.reader, {
      ...startingAt(guess),
      limit: NEIGHBOURS,
    }))
      if (owner === project && plain(id) === plain(guess)) found.set(sourceKey({ provider, id }), { provider, id })
    await deadline.pause()
  }
  return [...found.values()]
}
