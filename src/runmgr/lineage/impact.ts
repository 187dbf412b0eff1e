import { limits } from '../../protocol/limits.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Reply, Source } from '../../protocol/types.js'
import { type LineageStep, selectHolders, selectProgeny, selectStepsAbove } from '../../store/queries/lineage.js'
import { bySeq, readPage } from '../../store/queries/page.js'
import { selectStepsByUid } from '../../store/queries/steps.js'
import { type RequestContext, unrecordedDenial } from '../request/context.js'
import { requireProject } from '../request/find.js'
import { showStep } from '../request/views.js'
import { Lineage } from './lineage.js'
import { chunks, LineageTooLarge, StepCollector } from './load.js'

const MAX_STEPS = 5 * limits.maxGateSteps

/** The holders, and every step that a direct edge or a watermark may put below them. */
async function loadProgeny({ store, deadline }: RequestContext, holders: string[]): Promise<Lineage> {
  const collector = new StepCollector(MAX_STEPS)
  const searchedFrom = new Map<string, number>()
  for (let frontier = holders; frontier.length > 0; ) {
    const lowest = new Map<string, number>()
    for (const uids of chunks(frontier)) {
      for (const { run, ordinal } of collector.add(
        await selectProgeny(store.reader, { uids, limit: collector.rowLimit }),
      )) {
        if (ordinal < (lowest.get(run) ?? searchedFrom.get(run) ?? Number.POSITIVE_INFINITY)) lowest.set(run, ordinal)
      }
      await deadline.pause()
    }
    const next = new Set<string>()
    for (const stretches of chunks([...lowest])) {
      const found = await Promise.all(
        stretches.map(([run, ordinal]) => selectStepsAbove(store.reader, { run, ordinal })),
      )
      for (const { step } of found.flat()) if (!collector.steps.has(step)) next.add(step)
      for (const [run, ordinal] of stretches) searchedFrom.set(run, ordinal)
      await deadline.pause()
    }
    frontier = [...next]
  }
  return new Lineage(collector.steps.values())
}

/** Every step with that source in its lineage, oldest first. */
async function dependentsOf(context: RequestContext, { provider, id }: Source): Promise<LineageStep[]> {
  const { store, project } = context
  const holders = (await selectHolders(store.reader, { project, provider, id, limit: MAX_STEPS + 1 })).map(
    ({ step }) => step,
  )
  try {
    return (await loadProgeny(context, holders)).descendants(holders).sort((a, b) => a.seq - b.seq)
  } catch (error) {
    throw error instanceof LineageTooLarge
      ? unrecordedDenial(context, { code: 'limit_exceeded', detail: error.message })
      : error
  }
}

export async function listImpact(context: RequestContext, query: Parsed<'impact'>): Promise<Reply<'steps'>> {
  await requireProject(context.store.reader, context.project)
  const dependents = await dependentsOf(context, query)
  const { entries, next } = await readPage(
    query,
    async ({ after, limit }) => {
      const uids = dependents
        .filter(({ seq }) => seq > after)
        .slice(0, limit)
        .map(({ uid }) => uid)
      return (await selectStepsByUid(context.store.reader, { uids })).sort((a, b) => a.seq - b.seq)
    },
    bySeq,
    (step) => showStep(step, step.runId),
  )
  return { steps: entries, next }
}
