import type { Parsed } from '../../protocol/requests.js'
import type { Decision, Reply } from '../../protocol/types.js'
import { findDecision, selectDecisions } from '../../store/queries/decisions.js'
import { bySeq, type Page, readPage } from '../../store/queries/page.js'
import type { RequestContext } from '../request/context.js'
import { notFound, requireProject } from '../request/find.js'
import { oneWithNames, withNames } from '../request/members.js'
import { showDecision } from '../request/views.js'

export async function getDecision(context: RequestContext, id: string): Promise<Reply<'decision'>> {
  const { reader } = context.store
  const row = (await findDecision(reader, context.project, id)) ?? (await notFound(context, 'decision'))
  return { decision: await oneWithNames(reader, showDecision(row)) }
}

/** One denial may name 10,000 sources, so a page of decisions ends early once it has this much. */
const MAX_PAGE_LENGTH = 4 * 1024 * 1024
const ROWS_PER_QUERY = 20

export async function listDecisions(
  { store, project, deadline }: RequestContext,
  page: Parsed<'page'>,
): Promise<Reply<'decisions'>> {
  await requireProject(store.reader, project)
  const decisions: Decision[] = []
  let length = 0
  let next: string | null = page.cursor ?? '0'
  while (next !== null && decisions.length < page.limit && length < MAX_PAGE_LENGTH) {
    const part: Page<Decision> = await readPage(
      { cursor: next, limit: Math.min(ROWS_PER_QUERY, page.limit - decisions.length) },
      (window) => selectDecisions(store.reader, { project, ...window }),
      bySeq,
      (row) => {
        length += row.details.length
        return showDecision(row)
      },
    )
    decisions.push(...(await withNames(store.reader, part.entries)))
    next = part.next
    await deadline.pause()
  }
  return { decisions, next }
}
