import type { Reply } from '../protocol/replies.js'
import type { Parsed } from '../protocol/requests.js'
import { findDecision, selectDecisions } from '../store/queries/decisions.js'
import { bySeq, readPage } from '../store/queries/page.js'
import type { Call } from './call.js'
import { notFound, requireProject } from './find.js'
import { showDecision } from './views.js'

export async function getDecision(call: Call, id: string): Promise<Reply<'decision'>> {
  return {
    decision: showDecision(
      (await findDecision(call.store.reader, call.project, id)) ?? (await notFound(call, 'decision')),
    ),
  }
}

export async function listDecisions({ store, project }: Call, page: Parsed<'page'>): Promise<Reply<'decisions'>> {
  await requireProject(store.reader, project)
  const { entries, next } = await readPage(
    page,
    (window) => selectDecisions(store.reader, { project, ...window }),
    bySeq,
    showDecision,
  )
  return { decisions: entries, next }
}
