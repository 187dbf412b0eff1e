import { limits } from '../../protocol/limits.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Reply, Source } from '../../protocol/types.js'
import { type LineageStep, selectHolders, selectProgeny, selectStepsAbove } from '../../store/queries/lineage.js'
import { bySeq, readPage } from '../../store/queries/page.js'
import { selectStepsByUid } from '../../store/queries/steps.js'
import { type RequestContext, unrecordedDenial } from '../request/context.js'
import { requireProject } from '../request/find.js'
import { withNames } from '../request/members.js'
import { showStep } from '../request/views.js'
import { LineageGraph } from './lineage.js'
import { MAX_USES, overLimit } from './load.js'

export const MAX_STEPS = 5 * limits.maxGateSteps

const WHOLE = { steps: MAX_STEPS + 1, edges: MAX_USES, receipts: 0 }
const SEEDS_PER_QUERY = 2000

export function* chunks<Entry>(entries: readonly Entry[]): Generator<Entry[]> {
  for (let start = 0; start < entries.length; start += SEEDS_PER_QUERY)
    yield entries.slice(start, start + SEEDS_PER_QUERY)
}

/** The holders, and every step that a direct edge or a watermark may put below them. */
async function loadProgeny(context: RequestContext, holders: string[]): Promise<LineageGraph> {
  const { store, deadline } = context
  const steps = new Map<string, LineageStep>()
  const searchedFrom = new Map<string, number>()
  for (let frontier = holders; frontier.length > 0; ) {
    const lowest = new Map<string, number>()
    for (const uids of chunks(frontier)) {
      for (const step of await selectProgeny(store.reader, { uids }, WHOLE)) {
        const { uid, run, ordinal } = step
        steps.set(uid, step)
        if (ordinal < (lowest.get(run) ?? searchedFrom.get(run) ?? Number.POSITIVE_INFINITY)) lowest.set(run, ordinal)
      }
      if (steps.size > MAX_STEPS) throw unrecordedDenial(context, overLimit('500,000 steps'))
      await deadline.pause()
    }
    const next = new Set<string>()
    for (const stretches of chunks([...lowest])) {
      const found = await Promise.all(
        stretches.map(([run, ordinal]) => selectStepsAbove(store.reader, { run, ordinal })),
      )
      for (const { step } of found.flat()) if (!steps.has(step)) next.add(step)
      for (const [run, ordinal] of stretches) searchedFrom.set(run, ordinal)
      await deadline.pause()
    }
    frontier = [...next]
  }
  return new LineageGraph(steps.values())
}

/** These steps, and all that have one of them in their lineage. */
export const descendantsOf = async (context: RequestContext, uids: string[]): Promise<LineageStep[]> =>
  (await loadProgeny(context, uids)).descendants(uids)

/** Every step with that source in its lineage, oldest first. */
async function dependentsOf(context: RequestContext, { provider, id }: Source): Promise<LineageStep[]> {
  const { store, project } = context
  const holders = (await selectHolders(store.reader, { project, provider, id, limit: MAX_STEPS + 1 })).map(
    ({ step }) => step,
  )
  return (await descendantsOf(context, holders)).sort((a, b) => a.seq - b.seq)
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
  return { steps: await withNames(context.store.reader, entries), next }
}
