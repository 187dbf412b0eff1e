// What the store alone shows that the next gate will deny, whether or not one has been asked.
import { sourceKey } from '../../protocol/shapes.js'
import type { Reason } from '../../protocol/types.js'
import { EPOCH_CHANGED, revokedAmong, runChecks, SOURCE_REVOKED } from '../../runmgr/gate/run-checks.js'
import type { RunState } from '../../store/queries/run-state.js'
import { type DrawnStep, reach } from '../marks.js'
import type { ReportContext } from '../paging.js'

/** No repair helps while this holds. A revoked actor's outputs stay usable for others, and so do an ended run's. */
export function blockOfRun(run: RunState): Reason | undefined {
  const isClosed = run.step !== undefined && run.step.status !== 'open'
  const reasons = runChecks(run).filter(({ code }) => code !== 'run_ended' && !(isClosed && code === 'actor_revoked'))
  const block = reasons.find(({ code }) => code === 'run_halted') ?? reasons[0]
  return block?.code === 'run_halted' && run.step ? { ...block, code: 'output_halted' } : block
}

/** In the drawn lineage of the step, or of the run's steps that are not discarded. */
export async function blockOfSteps(
  { store }: ReportContext,
  run: RunState,
  drawn: DrawnStep[],
): Promise<Reason | undefined> {
  const { step } = run
  if (step?.status === 'unbound') return { code: 'attempt_unsettled', detail: '' }
  if (step && step.epoch !== run.epoch) return EPOCH_CHANGED
  const byId = new Map(drawn.map((each) => [each.id, each]))
  const own = drawn.filter((each) => (step ? each.id === step.id : each.run === run.id && each.status !== 'discarded'))
  const lineage = reach(
    own.map(({ id }) => id),
    (id) => byId.get(id)?.uses ?? [],
  )
  const sources = [...lineage].flatMap((id) => byId.get(id)?.sources ?? [])
  const revoked = await revokedAmong(store.reader, run, sources)
  const source = sources.find((each) => revoked.has(sourceKey(each)))
  return source && { ...SOURCE_REVOKED, source }
}
