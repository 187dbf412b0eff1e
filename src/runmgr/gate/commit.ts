// The last stage of every check: under the store's locks, look at the state again, then commit the outcome.
import { Denial } from '../../protocol/errors.js'
import type { Action, DecisionFact, Edge, Fact } from '../../protocol/facts.js'
import type { ReasonCode } from '../../protocol/reasons.js'
import type { Consumer, Decision, Reason } from '../../protocol/types.js'
import type { Connection, Lock } from '../../store/database.js'
import type { RunState } from '../../store/queries/run-state.js'
import { newUid } from '../../store/uid.js'
import type { Plan } from '../../store/work.js'
import { type RequestContext, write } from '../request/context.js'
import { currentRunState } from '../request/find.js'
import { EPOCH_CHANGED, runChecks } from './run-checks.js'

/** What a decision is about. */
export interface Subject {
  action: Action
  consumer: Consumer
  runState?: RunState
  stepId?: string | undefined
  stepName?: string | undefined
  uses?: Edge[]
  checkedSources?: number
}

export type Findings = Pick<Decision, 'reasons'> & Partial<Pick<Decision, 'redo' | 'drop'>>

export interface Judgement<Result> extends Findings {
  /** What an allow adds to the store, and what it answers. */
  grant(decision: Decision, at: string): { facts: Fact[]; result: Result; stepId?: string }
  /** What is recorded whatever the verdict, after the facts of the verdict itself. */
  sequel?(planned: Fact[]): Promise<Fact[]>
}

export interface Check<Result> extends Subject {
  runState: RunState
  locks: Lock[]
  /** As for the store's `Work`. */
  exclusive?: boolean
  /** A gate records its allows too. A read's allow is recorded by its receipts. */
  isGate: boolean
  /** Whether observe mode turns a denial into `would_deny`. */
  observable: boolean
  judge(tx: Connection, now: RunState): Promise<Judgement<Result>>
}

const NEVER_SOFTENED = new Set<ReasonCode>([
  'source_revoked',
  'actor_revoked',
  'run_ended',
  'run_halted',
  'output_halted',
  'project_archived',
])

function newDecision(
  context: RequestContext,
  subject: Subject,
  verdict: Decision['verdict'],
  findings: Findings,
  at: string,
) {
  const { consumer, checkedSources = 0, runState, stepId } = subject
  const { reasons, redo = [], drop = [] } = findings
  const durationMs = Math.round(context.deadline.elapsedMs)
  return {
    id: `dec_${newUid()}`,
    verdict,
    consumer,
    checkedSources,
    reasons,
    redo,
    drop,
    durationMs,
    run: runState?.id,
    step: stepId,
    createdAt: at,
  }
}

function factOf(
  decision: ReturnType<typeof newDecision>,
  { action, runState, stepName, uses = [] }: Subject,
): DecisionFact {
  const { id, verdict, consumer, checkedSources, durationMs, reasons, redo, drop } = decision
  const about = { run: runState?.uid, runId: decision.run, stepId: decision.step }
  return {
    kind: 'decision',
    id,
    action,
    verdict,
    consumer,
    checkedSources,
    durationMs,
    ...about,
    details: { reasons, redo, drop, uses, stepName },
  }
}

export function planDenial(context: RequestContext, subject: Subject, findings: Findings, at: string): Plan<Denial> {
  const decision = newDecision(context, subject, 'deny', findings, at)
  return { facts: [factOf(decision, subject)], result: new Denial(decision) }
}

/** A denial is thrown only once it is durable. */
export function throwIfDenied<Result>(context: RequestContext, action: Action, result: Result | Denial): Result {
  if (!(result instanceof Denial)) return result
  context.onDecision?.({ project: context.project, action, decision: result.decision })
  throw result
}

function allReasons({ deadline }: RequestContext, before: RunState, now: RunState, found: Reason[]): Reason[] {
  const isNew = (reason: Reason) => !found.some(({ code }) => code === reason.code)
  const standing = [...runChecks(now), ...(now.epoch === before.epoch ? [] : [EPOCH_CHANGED])]
  return [...standing.filter(isNew), ...found, ...(deadline.passed ? [deadline.reason].filter(isNew) : [])]
}

export async function decide<Result>(context: RequestContext, check: Check<Result>): Promise<Result> {
  const { deadline } = context
  const callerWaits = () => !deadline.callerLeft && !deadline.closed

  async function plan(tx: Connection, at: string): Promise<Plan<Denial | { decision: Decision; result: Result }>> {
    const now = await currentRunState(tx, check.runState.uid)
    const { sequel, grant, reasons, redo, drop } = await check.judge(tx, now)
    const withSequel = async (facts: Fact[]) => [...facts, ...((await sequel?.(facts)) ?? [])]
    const findings = { reasons: allReasons(context, check.runState, now, reasons), redo, drop }
    const isClean = findings.reasons.length === 0
    const isSoftened =
      check.observable &&
      now.mode === 'observe' &&
      callerWaits() &&
      !findings.reasons.some(({ code }) => NEVER_SOFTENED.has(code))
    if (!isClean && !isSoftened) {
      const denial = planDenial(context, check, findings, at)
      return { ...denial, facts: await withSequel(denial.facts) }
    }
    const decision = newDecision(context, check, isClean ? 'allow' : 'would_deny', findings, at)
    const granted = grant(decision, at)
    decision.step ??= granted.stepId
    return {
      facts: await withSequel([...(check.isGate ? [factOf(decision, check)] : []), ...granted.facts]),
      result: { decision, result: granted.result },
      stillHolds: isClean ? () => !deadline.passed : callerWaits,
    }
  }

  const { locks, exclusive } = check
  const { decision, result } = throwIfDenied(context, check.action, await write(context, { locks, exclusive, plan }))
  if (check.isGate) context.onDecision?.({ project: context.project, action: check.action, decision })
  return result
}
