import type { ReasonCode } from '../../protocol/reasons.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Project, Reply } from '../../protocol/types.js'
import { findProject, selectProjectIds } from '../../store/queries/projects.js'
import { type RequestContext, write } from '../request/context.js'
import { requireProject } from '../request/find.js'
import type { Runtime } from '../request/runtime.js'

export const listProjectIds = async ({ store }: Runtime, limit: number, after = ''): Promise<string[]> =>
  (await selectProjectIds(store.reader, { after, limit })).map(({ id }) => id)

export const getProject = async ({ store, project }: RequestContext): Promise<Reply<'project'>> => ({
  project: await requireProject(store.reader, project),
})

/** A setting that `change` leaves out stays as it is. */
const changeProject = (
  context: RequestContext,
  change: (before?: Project) => Parsed<'project'>,
): Promise<Reply<'project'>> =>
  write(context, {
    exclusive: true,
    async plan(tx) {
      const before = await findProject(tx, context.project)
      const request = change(before)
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

export const putProject = (context: RequestContext, request: Parsed<'project'>) => changeProject(context, () => request)

/** Leaves the other reasons as they are, also if another admin has just changed them. */
export const setEnforced = (context: RequestContext, reason: ReasonCode, isEnforced: boolean) =>
  changeProject(context, (before) => {
    const others = before?.enforce?.filter((code) => code !== reason) ?? []
    return { enforce: isEnforced ? [...others, reason] : others }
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
