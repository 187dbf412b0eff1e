import type { Run } from '../protocol/types.js'
import { selectRevokedActors, selectSomeRunsOfActor } from '../store/queries/reports/records.js'
import { showCountedRun } from './lists.js'
import type { ReportContext } from './paging.js'

/** Newest first. */
export async function runsOfActor({ store, project }: ReportContext, actor: string, limit: number) {
  const rows = await selectSomeRunsOfActor(store.reader, { project, actor, limit: limit + 1 })
  const newest = rows.sort((a, b) => b.seq - a.seq).slice(0, limit)
  return { runs: newest.map(showCountedRun), isPartial: rows.length > limit }
}

export async function revokedActors(
  { store, project }: ReportContext,
  runs: Pick<Run, 'actor'>[],
): Promise<Set<string>> {
  const actors = [...new Set(runs.map(({ actor }) => actor))]
  return new Set((await selectRevokedActors(store.reader, { project, actors })).map(({ actor }) => actor))
}
