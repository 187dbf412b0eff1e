// What an erasure would cost. Other people's outputs that descend from an erased run are unusable for good.
import type { Parsed } from '../../protocol/requests.js'
import type { ErasurePreview } from '../../protocol/types.js'
import { afterSeq, pages } from '../../store/pages.js'
import { selectActivity, selectRunsOfActor, selectStepsOfRuns } from '../../store/queries/erase.js'
import { selectRunHeads } from '../../store/queries/reports/records.js'
import { chunks, descendantsOf, MAX_STEPS } from '../lineage/impact.js'
import { overLimit } from '../lineage/load.js'
import { type RequestContext, unrecordedDenial } from '../request/context.js'

const PAGE_SIZE = 500

async function runsToErase(context: RequestContext, request: Parsed<'erase'>): Promise<string[]> {
  const { store, project, deadline } = context
  if ('actor' in request) {
    const runs = await selectRunsOfActor(store.reader, { project, actor: request.actor, limit: MAX_STEPS + 1 })
    return runs.map(({ uid }) => uid)
  }
  const [uids, idleBeforeMs] = [[] as string[], Date.parse(request.idleBefore)]
  for await (const runs of pages(store.reader, selectActivity, { project, after: 0, limit: PAGE_SIZE }, afterSeq)) {
    if (deadline.passed) throw unrecordedDenial(context, deadline.reason)
    for (const { uid, lastActiveAt } of runs) if (lastActiveAt < idleBeforeMs) uids.push(uid)
    if (uids.length > MAX_STEPS) break
    await deadline.pause()
  }
  return uids
}

export async function previewErasure(context: RequestContext, request: Parsed<'erase'>): Promise<ErasurePreview> {
  const { store, deadline } = context
  const erased = await runsToErase(context, request)
  const steps: string[] = []
  for (const runs of chunks(erased)) {
    for (const { uid } of await selectStepsOfRuns(store.reader, { runs, limit: MAX_STEPS + 1 })) steps.push(uid)
    if (Math.max(steps.length, erased.length) > MAX_STEPS)
      throw unrecordedDenial(context, overLimit('500,000 runs or steps'))
    await deadline.pause()
  }
  const isErased = new Set(erased)
  const lost = (await descendantsOf(context, steps)).filter(
    ({ run, status }) => !isErased.has(run) && status === 'succeeded',
  )
  const runs = [...new Set(lost.map(({ run }) => run))]
  const actors = new Set<string>()
  for (const uids of chunks(runs))
    for (const { actor } of await selectRunHeads(store.reader, { uids })) actors.add(actor)
  return { runs: erased.length, otherOutputs: lost.length, otherRuns: runs.length, otherActors: actors.size }
}
