import type { Action, Edge, Fact } from '../../protocol/facts.js'
import type { Decision } from '../../protocol/types.js'
import type { Connection, Lock } from '../../store/database.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { StepRow } from '../../store/queries/steps.js'
import { runLock } from '../../store/work.js'
import { Lineage } from '../lineage/lineage.js'
import type { RequestContext } from '../request/context.js'
import { decide, type Findings } from './commit.js'
import { type Coverage, loadCoverage, type Question } from './coverage.js'
import { type Fault, toReasons } from './fault.js'
import { type Recheck, recheck } from './recheck.js'
import { planRepair } from './repair.js'
import { runChecks } from './run-checks.js'
import { asLimitFaults, checkStored, checkStoredAgain } from './stored.js'
import { edgesOf, type Outcome, weighEach, weighTogether } from './verdict.js'

export interface Granted extends Pick<Outcome, 'results'> {
  decision: Decision
  /** What the gate covered that its step did not use before. */
  newEdges: Edge[]
  now: RunState
  at: string
}

export interface GateRequest<Found extends { step?: StepRow | undefined }, Result> extends Omit<Question, 'own'> {
  action: Extract<Action, 'step' | 'attempt' | 'gate' | 'filter'>
  stepName?: string
  locks?: Lock[]
  /** The records that the request is about, or a refusal. Runs before the reads, and again under the locks. */
  find(connection: Connection, runState: RunState): Promise<Found>
  grant(found: Found, granted: Granted): { facts: Fact[]; result: Result; stepId?: string }
}

interface Examination {
  coverage: Coverage
  stored: Fault[]
  rechecked: Recheck
  /** False when the lineage was not loaded, so that nothing is known of it. */
  isWhole: boolean
}

const unexamined = (run: string, stored: Fault[]): Examination => ({
  coverage: { run, lineage: new Lineage([]), uses: [], steps: [], recorded: [], sources: new Map() },
  stored,
  rechecked: { mismatches: [], links: [] },
  isWhole: false,
})

/** Load the lineage, check its stored state, read its sources and compare them. Changes nothing. */
async function examine(context: RequestContext, question: Question): Promise<Examination> {
  const { runState } = question
  const standing = runChecks(runState)
  if (standing.length > 0) return unexamined(runState.uid, standing)
  try {
    const coverage = await loadCoverage(context, question)
    const { faults: stored, revoked } = await checkStored(context.store.reader, runState, coverage)
    return { coverage, stored, rechecked: await recheck(context, runState, coverage, revoked), isWhole: true }
  } catch (error) {
    return unexamined(runState.uid, asLimitFaults(error))
  }
}

function judge({ coverage, stored, rechecked }: Examination, action: Action, later: Fault[] = []) {
  const { faults, edges, results } = (action === 'filter' ? weighEach : weighTogether)(
    coverage,
    [...stored, ...later],
    rechecked,
  )
  const known = new Set(coverage.own?.uses.map((edge) => JSON.stringify(edge)))
  const newEdges = [...new Map(edges.map((edge) => [JSON.stringify(edge), edge]))].flatMap(([key, edge]) =>
    known.has(key) ? [] : edge,
  )
  return { reasons: toReasons(faults, coverage.lineage), ...planRepair(coverage, faults), newEdges, results }
}

/** What a gate would find just now. It is not recorded and grants nothing. */
export async function inspect(context: RequestContext, question: Question): Promise<Required<Findings>> {
  const { reasons, redo, drop } = judge(await examine(context, question), 'gate')
  return { reasons, redo, drop }
}

/** The one gate. */
export async function gate<Found extends { step?: StepRow | undefined }, Result>(
  context: RequestContext,
  request: GateRequest<Found, Result>,
): Promise<Result> {
  const { action, consumer, runState } = request
  context.known = { action, consumer }
  const { step } = await request.find(context.store.reader, runState)
  const examination = await examine(context, { own: step?.uid, ...request })
  const { coverage, isWhole } = examination
  const judged = judge(examination, action)
  if (runState.mode === 'enforce') context.known = { action, consumer, ...judged }
  return decide(context, {
    action,
    consumer,
    runState,
    stepId: step?.id,
    stepName: step?.name ?? request.stepName,
    uses: edgesOf(coverage.uses),
    checkedSources: coverage.sources.size,
    locks: [runLock(runState.uid, action === 'step' || step !== undefined), ...(request.locks ?? [])],
    isGate: true,
    observable: action !== 'filter' && isWhole,
    async judge(tx, now) {
      const found = await request.find(tx, now)
      const hasMoved = now.projectVersion !== runState.projectVersion
      const { reasons, redo, drop, newEdges, results } = hasMoved
        ? judge(examination, action, await checkStoredAgain(tx, now, coverage))
        : judged
      return {
        reasons,
        redo,
        drop,
        grant: (decision, at) => request.grant(found, { decision, newEdges, results, now, at }),
      }
    },
  })
}
