// The faults of a lineage that the store alone can tell.
import { sourceKey } from '../../protocol/shapes.js'
import type { Connection } from '../../store/database.js'
import { type LineageStep, type Recorded, type StepState, selectStepStates } from '../../store/queries/lineage.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { Lineage } from '../lineage/lineage.js'
import { LineageLoader, LineageNotLoaded } from '../lineage/load.js'
import type { Fault } from './fault.js'
import type { Requirements } from './requirements.js'
import { EPOCH_CHANGED, revokedAmong, SOURCE_REVOKED } from './run-checks.js'

const erasure = (holder: string): Fault => ({
  code: 'provenance_unknown',
  holder,
  detail: 'Part of the lineage has been erased.',
})

function stateFaults({ uid: holder, status, epoch, runStatus }: StepState, state: RunState): Fault[] {
  const faults: Fault[] = []
  if (status === 'discarded') faults.push({ code: 'output_discarded', holder, detail: 'The step was discarded.' })
  if (status === 'unbound')
    faults.push({
      code: 'attempt_unsettled',
      holder,
      detail: 'The step closed with a model call whose outcome is not known.',
    })
  if (runStatus === 'halted') faults.push({ code: 'output_halted', holder, detail: "The step's run is halted." })
  if (epoch !== state.epoch) faults.push({ ...EPOCH_CHANGED, holder })
  return faults
}

export function stepFaults(steps: LineageStep[], lineage: Lineage, state: RunState): Fault[] {
  const faults: Fault[] = []
  for (const step of steps) {
    faults.push(...stateFaults(step, state))
    for (const edge of step.uses) {
      const detail = 'The step made a faulty use, in observe mode or as it failed.'
      if ('fault' in edge) faults.push({ code: edge.fault, holder: step.uid, detail })
      else if ('parent' in edge && !lineage.get(edge.parent)) faults.push(erasure(step.uid))
    }
  }
  return faults
}

export async function revocationFaults(connection: Connection, state: RunState, recorded: Recorded[]) {
  const revoked = await revokedAmong(connection, state, recorded)
  const faults = (revoked.size > 0 ? recorded : [])
    .filter((source) => revoked.has(sourceKey(source)))
    .map((source): Fault => ({ ...SOURCE_REVOKED, source, holder: source.step }))
  return { faults, revoked }
}

/** What open steps have read or used since they were loaded is fresh, but may have been withdrawn already. */
async function faultsOfGrowth(tx: Connection, now: RunState, requirements: Requirements): Promise<Fault[]> {
  const open = requirements.steps.filter(({ status }) => status === 'open').map(({ uid }) => uid)
  if (open.length === 0) return []
  const grown = await new LineageLoader(tx).needSteps(open).load()
  const under = ({ graph }: Lineage, parents: string[]) =>
    graph.covered(
      now.uid,
      parents.map((parent) => ({ parent })),
    )
  const steps = under(grown, open)
  const revocations = await revocationFaults(
    tx,
    now,
    steps.flatMap(({ recorded }) => recorded),
  )
  const faults = [...stepFaults(steps, grown, now), ...revocations.faults]
  // The gate knows only the lineage that it loaded, so a fault from outside that is held by the step that took it in.
  return (faults.length > 0 ? open : []).flatMap((uid) => {
    const [before, after] = [requirements.lineage, grown].map(
      (lineage) => new Set(under(lineage, [uid]).map((step) => step.uid)),
    )
    return faults.flatMap(({ holder = '', ...fault }) =>
      after?.has(holder) ? { ...fault, holder: before?.has(holder) ? holder : uid } : [],
    )
  })
}

/** Under the locks, for a project whose version has moved since the lineage was loaded. */
export async function faultsSince(tx: Connection, now: RunState, requirements: Requirements): Promise<Fault[]> {
  const uids = requirements.steps.map(({ uid }) => uid)
  const states = new Map((await selectStepStates(tx, { uids })).map((state) => [state.uid, state]))
  const ofSteps = uids.flatMap((uid) => {
    const state = states.get(uid)
    return state ? stateFaults(state, now) : erasure(uid)
  })
  const recorded = [...requirements.sources.values()].flatMap(({ versions }) =>
    versions.map((version) => version.recorded),
  )
  const ofGrowth = await faultsOfGrowth(tx, now, requirements).catch((error) => {
    if (error instanceof LineageNotLoaded) return [error.reason]
    throw error
  })
  return [...ofSteps, ...(await revocationFaults(tx, now, recorded)).faults, ...ofGrowth]
}
