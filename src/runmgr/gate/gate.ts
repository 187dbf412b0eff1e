import type { Action, Edge, Fact } from '../../protocol/facts.js'
import type { Decision } from '../../protocol/types.js'
import type { Connection, Lock } from '../../store/database.js'
import type { Scope } from '../../store/queries/scope.js'
import type { StepRow } from '../../store/queries/steps.js'
import { runLock } from '../../store/work.js'
import type { Call } from '../call.js'
import { decide, type Findings } from '../decide.js'
import { Lineage } from '../lineage/lineage.js'
import { standingReasons } from '../standing.js'
import { type Coverage, loadCoverage, type Question } from './coverage.js'
import { type Fault, toReasons } from './fault.js'
import { type Recheck, recheck } from './recheck.js'
import { planRepair } from './repair.js'
import { asLimitFaults, checkStored, checkStoredAgain } from './stored.js'
import { edgesOf, type Outcome, weighEach, weighTogether } from './weigh.js'

export interface Granted extends Pick<Outcome, 'results'> {
  decision: Decision
  /** What the gate covered that its step did not use before. */
  newEdges: Edge[]
  now: Scope
  at: string
}

export interface GateRequest<Found extends { step?: StepRow | undefined }, Result> extends Omit<Question, 'own'> {
  action: Extract<Action, 'step' | 'attempt' | 'gate' | 'filter'>
  stepName?: string
  locks?: Lock[]
  /** The records that the request is about, or a refusal. Runs before the reads, and again under the locks. */
  find(connection: Connection, scope: Scope): Promise<Found>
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
async function examine(call: Call, question: Question): Promise<Examination> {
  const { scope } = question
  const standing = standingReasons(scope)
  if (standing.length > 0) return unexamined(scope.uid, standing)
  try {
    const coverage = await loadCoverage(call, question)
    const { faults: stored, revoked } = await checkStored(call.store.reader, scope, coverage)
    return { coverage, stored, rechecked: await recheck(call, scope, coverage, revoked), isWhole: true }
  } catch (error) {
    return unexamined(scope.uid, asLimitFaults(error))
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
export async function inspect(call: Call, question: Question): Promise<Required<Findings>> {
  const { reasons, redo, drop } = judge(await examine(call, question), 'gate')
  return { reasons, redo, drop }
}

/** The one gate. */
export async function gate<Found extends { step?: StepRow | undefined }, Result>(
  call: Call,
  request: GateRequest<Found, Result>,
): Promise<Result> {
  const { action, consumer, scope } = request
  call.known = { action, consumer }
  const { step } = await request.find(call.store.reader, scope)
  const examination = await examine(call, { own: step?.uid, ...request })
  const { coverage, isWhole } = examination
  const judged = judge(examination, action)
  if (scope.mode === 'enforce') call.known = { action, consumer, ...judged }
  return decide(call, {
    action,
    consumer,
    scope,
    stepId: step?.id,
    stepName: step?.name ?? request.stepName,
    uses: edgesOf(coverage.uses),
    checkedSources: coverage.sources.size,
    locks: [runLock(scope.uid, action === 'step' || step !== undefined), ...(request.locks ?? [])],
    isGate: true,
    observable: action !== 'filter' && isWhole,
    async judge(tx, now) {
      const found = await request.find(tx, now)
      const hasMoved = now.projectVersion !== scope.projectVersion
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
