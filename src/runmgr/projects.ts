import type { Parsed } from '../protocol/requests.js'
import type { Reply } from '../protocol/types.js'
import { findProject, selectProjectIds } from '../store/queries/projects.js'
import { type Call, write } from './call.js'
import { requireProject } from './find.js'
import type { Runtime } from './runtime.js'

export const listProjectIds = async ({ store }: Runtime, limit: number): Promise<string[]> =>
  (await selectProjectIds(store.reader, { limit })).map(({ id }) => id)

export const getProject = async ({ store, project }: Call): Promise<Reply<'project'>> => ({
  project: await requireProject(store.reader, project),
})

/** A setting that the request leaves out stays as it is. */
export const putProject = (call: Call, request: Parsed<'project'>): Promise<Reply<'project'>> =>
  write(call, {
    exclusive: true,
    async plan(tx) {
      const before = await findProject(tx, call.project)
      const status = request.status ?? before?.status ?? 'active'
      const mode = request.mode ?? before?.mode ?? 'enforce'
      const settings = { status, mode, epoch: before?.epoch ?? 1 }
      const isSame = before?.status === status && before.mode === mode
      return {
        facts: isSame ? [] : [{ kind: before ? 'project.changed' : 'project.created', ...settings }],
        result: { project: { id: call.project, ...settings } },
      }
    },
  })

export const beginEpoch = (call: Call): Promise<Reply<'project'>> =>
  write(call, {
    exclusive: true,
    async plan(tx) {
      const { id, status, mode, epoch } = await requireProject(tx, call.project)
      const settings = { status, mode, epoch: epoch + 1 }
      return { facts: [{ kind: 'project.changed', ...settings }], result: { project: { id, ...settings } } }
    },
  })
