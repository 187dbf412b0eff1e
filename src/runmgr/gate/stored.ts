// The faults of a lineage that the store alone can tell.
import { sourceKey } from '../../protocol/shapes.js'
import type { Connection } from '../../store/database.js'
import { type LineageStep, type StepState, selectStepStates } from '../../store/queries/lineage.js'
import type { Scope } from '../../store/queries/scope.js'
import { EPOCH_CHANGED, revokedAmong, SOURCE_REVOKED } from '../standing.js'
import type { Coverage } from './coverage.js'
import type { Fault } from './fault.js'

export interface StoredState {
  faults: Fault[]
  /** By `sourceKey`. */
  revoked: Set<string>
}

const erasure = (holder: string): Fault => ({
  code: 'provenance_unknown',
  holder,
  detail: 'Part of the lineage has been erased.',
})

function stateFaults({ uid: holder, status, epoch, runStatus }: StepState, scope: Scope): Fault[] {
  const faults: Fault[] = []
  if (status === 'discarded') faults.push({ code: 'output_discarded', holder, detail: 'The step was discarded.' })
  if (status === 'unbound')
    faults.push({
      code: 'attempt_unsettled',
      holder,
      detail: 'The step closed with a model call whose outcome is not known.',
    })
  if (runStatus === 'halted') faults.push({ code: 'output_halted', holder, detail: "The step's run is halted." })
  if (epoch !== scope.epoch) faults.push({ ...EPOCH_CHANGED, holder })
  return faults
}

const edgeFaults = ({ uid: holder, uses }: LineageStep, { lineage }: Coverage): Fault[] =>
  uses.flatMap((edge) => {
    if ('fault' in edge) return { code: edge.fault, holder, detail: 'Observe mode let the step make a faulty use.' }
    return 'parent' in edge && !lineage.get(edge.parent) ? erasure(holder) : []
  })

async function withRevocations(
  connection: Connection,
  scope: Scope,
  coverage: Coverage,
  faults: Fault[],
): Promise<StoredState> {
  const revoked = await revokedAmong(connection, scope, [...coverage.sources.values()])
  for (const source of revoked.size > 0 ? coverage.recorded : []) {
    if (revoked.has(sourceKey(source))) faults.push({ ...SOURCE_REVOKED, source, holder: source.step })
  }
  return { faults, revoked }
}

export function checkStored(connection: Connection, scope: Scope, coverage: Coverage): Promise<StoredState> {
  const faults = coverage.steps.flatMap((step) => [...stateFaults(step, scope), ...edgeFaults(step, coverage)])
  return withRevocations(connection, scope, coverage, faults)
}

/** Under the locks, for a project whose version has moved since the lineage was loaded. */
export async function checkStoredAgain(tx: Connection, now: Scope, coverage: Coverage): Promise<StoredState> {
  const uids = coverage.steps.map(({ uid }) => uid)
  const states = new Map((await selectStepStates(tx, { uids })).map((state) => [state.uid, state]))
  const faults = uids.flatMap((uid) => {
    const state = states.get(uid)
    return state ? stateFaults(state, now) : erasure(uid)
  })
  return withRevocations(tx, now, coverage, faults)
}
