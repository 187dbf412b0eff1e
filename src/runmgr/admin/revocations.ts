import { Problem } from '../../protocol/errors.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Reply, Revocation } from '../../protocol/types.js'
import { bySeq, readPage } from '../../store/queries/page.js'
import { selectRevocation, selectRevocations, selectRevocationsOf } from '../../store/queries/revocations.js'
import type { Row } from '../../store/tables.js'
import { newUid } from '../../store/uid.js'
import { type RequestContext, write } from '../request/context.js'
import { requireProject } from '../request/find.js'
import { timeText } from '../request/views.js'

/** Each call makes a revocation of its own, so that lifting one admin's does not lift another's. With `once`, one that stands will do. */
export const revoke = (
  context: RequestContext,
  target: Parsed<'revocation'>,
  { once = false } = {},
): Promise<Reply<'revocation'>> =>
  write(context, {
    exclusive: true,
    async plan(tx, at) {
      await requireProject(tx, context.project)
      const [standing] = once ? await selectRevocationsOf(tx, context.project, target) : []
      if (standing) return { facts: [], result: { revocation: showRevocation(standing) } }
      const id = `rev_${newUid()}`
      return {
        facts: [{ kind: 'revocation.added', id, ...target }],
        result: { revocation: { id, ...target, createdAt: at } },
      }
    },
  })

export const revocationsOf = async ({ store, project }: RequestContext, target: Parsed<'revocation'>) =>
  (await selectRevocationsOf(store.reader, project, target)).map(showRevocation)

export const liftRevocation = (context: RequestContext, id: string): Promise<void> =>
  write(context, {
    exclusive: true,
    async plan(tx) {
      const found = await selectRevocation(tx, { project: context.project, id })
      if (found.length === 0) throw new Problem('not_found', 'The revocation does not exist in this project.')
      return { facts: [{ kind: 'revocation.removed', id }], result: undefined }
    },
  })

const showRevocation = ({ id, actor, provider, sourceId, createdAt }: Row<'revocations'>): Revocation => ({
  id,
  source: provider === null || sourceId === null ? undefined : { provider, id: sourceId },
  actor: actor ?? undefined,
  createdAt: timeText(createdAt),
})

export async function listRevocations(
  { store, project }: RequestContext,
  page: Parsed<'page'>,
): Promise<Reply<'revocations'>> {
  await requireProject(store.reader, project)
  const { entries, next } = await readPage(
    page,
    (window) => selectRevocations(store.reader, { project, ...window }),
    bySeq,
    showRevocation,
  )
  return { revocations: entries, next }
}
