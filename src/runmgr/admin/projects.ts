import type { Parsed } from '../../protocol/requests.js'
import type { Reply } from '../../protocol/types.js'
import { findProject, selectProjectIds } from '../../store/queries/projects.js'
import { type RequestContext, write } from '../request/context.js'
import { requireProject } from '../request/find.js'
import type { Runtime } from '../request/runtime.js'

export const listProjectIds = async ({ store }: Runtime, limit: number, after = ''): Promise<string[]> =>
  (await selectProjectIds(store.reader, { after, limit })).map(({ id }) => id)

export const getProject = async ({ store, project }: RequestContext): Promise<Reply<'project'>> => ({
  project: await requireProject(store.reader, project),
})

/** A setting that the request leaves out stays as it is. */
export const putProject = (context: RequestContext, request: Parsed<'project'>): Promise<Reply<'project'>> =>
  write(context, {
    exclusive: true,
    async plan(tx) {
      const before = await findProject(tx, context.project)
      const status = request.status ?? before?.status ?? 'active'
      const mode = request.mode ?? before?.mode ?? 'enforce'
      const enforce = [...new Set(request.enforce ?? before?.enforce)].sort()
      const settings = { status, mode, epoch: before?.epoch ?? 1, enforce }
      const isSame = before?.status === status && before.mode === mode && String(before.enforce) === String(enforce)
      return {
        facts: isSame ? [] : [{ kind: before ? 'project.changed' : 'project.created', ...settings }],
        result: { project: { id: context.project, ...settings } },
      }
    },
  })

export const beginEpoch = (context: RequestContext): Promise<Reply<'project'>> =>
  write(context, {
    exclusive: true,
    async plan(tx) {
      const { id, ...before } = await requireProject(tx, context.project)
      const settings = { ...before, epoch: before.epoch + 1 }
      return { facts: [{ kind: 'project.changed', ...settings }], result: { project: { id, ...settings } } }
    },
  })
