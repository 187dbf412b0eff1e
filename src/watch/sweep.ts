import { Problem } from '../protocol/errors.js'
import { redoHelps } from '../protocol/reasons.js'
import { inspect } from '../runmgr/gate/gate.js'
import { staleSteps } from '../runmgr/gate/reach.js'
import { withContext } from '../runmgr/request/context.js'
import type { Runtime } from '../runmgr/request/runtime.js'
import type { Store } from '../store/open.js'
import { afterSeq, pages, rowsOf } from '../store/pages.js'
import {
  deleteSweepsBefore,
  selectOutputs,
  selectRunningRuns,
  selectSweepsSince,
  selectUntoldHalts,
  type WatchedRun,
} from '../store/queries/watch.js'
import { newsOf } from './staleness.js'
import { tell } from './tell.js'

const DAY_MS = 24 * 60 * 60 * 1000
/** Users' gates come first, so a sweep asks the providers for little at a time. */
const RUNS_AT_ONCE = 4
const HALTS_AT_ONCE = 100

/** Lets one replica claim each scheduled sweep, up to `maxSweepsPerDay` sweeps in a UTC day. */
export function claimSweep(store: Store, scheduledAt: number, maxSweepsPerDay: number) {
  const dayStart = scheduledAt - (scheduledAt % DAY_MS)
  return store.transaction([{ name: '_sweeps', exclusive: true }], async (tx) => {
    const today = await selectSweepsSince(tx, { since: dayStart })
    if (today.some((sweep) => sweep.scheduledAt === scheduledAt)) return 'taken'
    if (today.length >= maxSweepsPerDay) return 'capped'
    await deleteSweepsBefore(tx, { before: dayStart - DAY_MS })
    await tx.insert('watchSweeps', [{ scheduledAt }])
    return 'claimed'
  })
}

/** Nothing of this is a decision, or goes into the run's records: no gate can rely on it, and the run stays idle. */
async function recheck(runtime: Runtime, run: WatchedRun, signal: AbortSignal): Promise<void> {
  const { store } = runtime
  const outputs = new Set((await selectOutputs(store.reader, { run: run.uid })).map(({ id }) => id))
  if (outputs.size === 0) return
  const question = { action: 'gate', ids: { run: run.id }, consumer: 'recall', uses: 'all' } as const
  const verdict = await withContext(
    { ...runtime, onDecision: undefined },
    { project: run.project, signal },
    (context) => inspect(context, question),
  ).catch((error) => {
    // The run has been erased meanwhile.
    if (error instanceof Problem) return undefined
    throw error
  })
  const state = verdict?.requirements.state
  if (!verdict || state?.uid !== run.uid || state.status !== 'running' || state.projectStatus === 'archived') return
  // An output that has caught up on a change descends from its fault, and still passes a gate.
  const { requirements, faults, findings } = verdict
  const stale = new Set(
    [...staleSteps(requirements, faults.filter(redoHelps))].map((uid) => requirements.lineage.get(uid)?.id),
  )
  const redo = findings.redo.filter(({ step }) => stale.has(step))
  await tell(store, run, (told) => newsOf({ reasons: findings.reasons, redo }, outputs, told))
}

/** Rechecks the outputs of every running run, as its actor. */
export async function sweep(runtime: Runtime, signal: AbortSignal, onError: (error: unknown) => void): Promise<void> {
  const first = { after: 0, limit: RUNS_AT_ONCE }
  for await (const runs of pages(runtime.store.reader, selectRunningRuns, first, afterSeq)) {
    if (signal.aborted) return
    await Promise.all(runs.map((run) => recheck(runtime, run, signal).catch(onError)))
  }
}

/** This asks no provider, so it need not wait for a sweep. */
export async function tellHalts(store: Store, signal: AbortSignal): Promise<void> {
  const halted = pages(store.reader, selectUntoldHalts, { after: 0, limit: HALTS_AT_ONCE }, afterSeq)
  for await (const run of rowsOf(halted, signal)) {
    await tell(store, run, ({ isHaltTold }) =>
      isHaltTold ? undefined : { told: { faults: [], isHaltTold: true }, event: { type: 'run.halted' } },
    )
  }
}
