// What the stored state of a project and a run forbids, whatever the sources say.
import { sourceKey } from '../../protocol/shapes.js'
import type { Reason, Source } from '../../protocol/types.js'
import type { Connection } from '../../store/database.js'
import { selectRevokedSources } from '../../store/queries/revocations.js'
import type { RunState } from '../../store/queries/run-state.js'
import { membersOf } from '../request/members.js'

export const PROJECT_ARCHIVED: Reason = { code: 'project_archived', detail: 'The project is archived.' }
export const EPOCH_CHANGED: Reason = { code: 'epoch_changed', detail: 'The project has begun a new epoch since.' }
export const SOURCE_REVOKED: Reason = { code: 'source_revoked', detail: 'An admin has revoked the source.' }

export function runReasons({ status }: RunState): Reason[] {
  if (status === 'running') return []
  return [
    status === 'ended'
      ? { code: 'run_ended', detail: 'The run has ended.' }
      : { code: 'run_halted', detail: 'The run is halted.' },
  ]
}

function memberReasons(state: RunState): Reason[] {
  return membersOf(state).flatMap(({ id, actor, isRevoked }): Reason | [] => {
    const code = 'actor_revoked'
    if (actor === null) return { code, actor: id ?? '', detail: "A member of the step's audience has been erased." }
    return isRevoked && actor !== state.actor
      ? { code, actor, detail: 'An admin has revoked a member of the audience.' }
      : []
  })
}

/** With any of these, no provider is asked. */
export function runChecks(state: RunState): Reason[] {
  const reasons = runReasons(state)
  if (state.bound || state.named) reasons.unshift(...memberReasons(state))
  if (state.actorRevoked) reasons.unshift({ code: 'actor_revoked', detail: "An admin has revoked the run's actor." })
  if (state.projectStatus === 'archived') reasons.unshift(PROJECT_ARCHIVED)
  return reasons
}

/** The keys of those among `sources` that are revoked. */
export async function revokedAmong(
  connection: Connection,
  state: RunState,
  sources: readonly Source[],
): Promise<Set<string>> {
  if (!state.hasRevokedSources || sources.length === 0) return new Set()
  const ids = [...new Set(sources.map(({ id }) => id))]
  return new Set((await selectRevokedSources(connection, { project: state.project, ids })).map(sourceKey))
}
