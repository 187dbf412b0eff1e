// The faults of a lineage that the store alone can tell.
import { sourceKey } from '../../protocol/shapes.js'
import type { Connection } from '../../store/database.js'
import { type LineageStep, type StepState, selectStepStates } from '../../store/queries/lineage.js'
import type { Recorded } from '../../store/queries/receipts.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { Lineage } from '../lineage/lineage.js'
import { LineageTooLarge, loadLineage, loadRecorded } from '../lineage/load.js'
import type { Coverage } from './coverage.js'
import type { Fault } from './fault.js'
import { EPOCH_CHANGED, revokedAmong, SOURCE_REVOKED } from './run-checks.js'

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

function stateFaults({ uid: holder, status, epoch, runStatus }: StepState, runState: RunState): Fault[] {
  const faults: Fault[] = []
  if (status === 'discarded') faults.push({ code: 'output_discarded', holder, detail: 'The step was discarded.' })
  if (status === 'unbound')
    faults.push({
      code: 'attempt_unsettled',
      holder,
      detail: 'The step closed with a model call whose outcome is not known.',
    })
  if (runStatus === 'halted') faults.push({ code: 'output_halted', holder, detail: "The step's run is halted." })
  if (epoch !== runState.epoch) faults.push({ ...EPOCH_CHANGED, holder })
  return faults
}

const edgeFaults = ({ uid: holder, uses }: LineageStep, lineage: Lineage): Fault[] =>
  uses.flatMap((edge) => {
    if ('fault' in edge)
      return { code: edge.fault, holder, detail: 'The step made a faulty use, in observe mode or as it failed.' }
    return 'parent' in edge && !lineage.get(edge.parent) ? erasure(holder) : []
  })

async function withRevocations(
  connection: Connection,
  runState: RunState,
  recorded: Recorded[],
  faults: Fault[],
): Promise<StoredState> {
  const revoked = await revokedAmong(connection, runState, recorded)
  for (const source of revoked.size > 0 ? recorded : []) {
    if (revoked.has(sourceKey(source))) faults.push({ ...SOURCE_REVOKED, source, holder: source.step })
  }
  return { faults, revoked }
}

export function checkStored(
  connection: Connection,
  runState: RunState,
  { lineage, steps, recorded }: Pick<Coverage, 'lineage' | 'steps' | 'recorded'>,
): Promise<StoredState> {
  const faults = steps.flatMap((step) => [...stateFaults(step, runState), ...edgeFaults(step, lineage)])
  return withRevocations(connection, runState, recorded, faults)
}

/** What open steps have read or used since they were loaded is fresh, but may have been withdrawn already. */
async function faultsOfGrowth(tx: Connection, now: RunState, coverage: Coverage): Promise<Fault[]> {
  const open = new Set(coverage.steps.filter(({ status }) => status === 'open').map(({ uid }) => uid))
  if (open.size === 0) return []
  const lineage = await loadLineage(tx, { project: now.project, uids: [...open] })
  const steps = lineage.covered(
    now.uid,
    [...open].map((parent) => ({ parent })),
  )
  const { faults } = await checkStored(tx, now, { lineage, steps, recorded: await loadRecorded(tx, steps) })
  // The gate knows only the lineage that it loaded, so a fault from outside that is held by the step that took it in.
  const under = (known: Lineage, parent: string) => new Set(known.covered(now.uid, [{ parent }]).map(({ uid }) => uid))
  return (faults.length > 0 ? [...open] : []).flatMap((uid) => {
    const [before, after] = [under(coverage.lineage, uid), under(lineage, uid)]
    return faults.flatMap(({ holder = '', ...fault }) =>
      after.has(holder) ? { ...fault, holder: before.has(holder) ? holder : uid } : [],
    )
  })
}

/** Under the locks, for a project whose version has moved since the lineage was loaded. */
export async function checkStoredAgain(tx: Connection, now: RunState, coverage: Coverage): Promise<Fault[]> {
  const uids = coverage.steps.map(({ uid }) => uid)
  const states = new Map((await selectStepStates(tx, { uids })).map((state) => [state.uid, state]))
  const ofSteps = uids.flatMap((uid) => {
    const state = states.get(uid)
    return state ? stateFaults(state, now) : erasure(uid)
  })
  const { faults } = await withRevocations(tx, now, coverage.recorded, ofSteps)
  return [...faults, ...(await faultsOfGrowth(tx, now, coverage).catch(asLimitFaults))]
}

export function asLimitFaults(error: unknown): Fault[] {
  if (error instanceof LineageTooLarge) return [{ code: 'limit_exceeded', detail: error.message }]
  throw error
}
