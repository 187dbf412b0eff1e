// The last stage of every check: under the store's locks, look at the state again, then commit the outcome.
import { Denial } from '../protocol/errors.js'
import type { Action, DecisionFact, Edge, Fact } from '../protocol/facts.js'
import type { ReasonCode } from '../protocol/reasons.js'
import type { Consumer, Decision, Reason } from '../protocol/types.js'
import type { Connection, Lock } from '../store/database.js'
import type { Scope } from '../store/queries/scope.js'
import { newUid } from '../store/uid.js'
import type { Plan } from '../store/work.js'
import { type Call, write } from './call.js'
import { currentScope } from './find.js'
import { EPOCH_CHANGED, standingReasons } from './standing.js'

/** What a decision is about. */
export interface Subject {
  action: Action
  consumer: Consumer
  scope?: Scope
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
  scope: Scope
  locks: Lock[]
  /** As for the store's `Work`. */
  exclusive?: boolean
  /** A gate records its allows too. A read's allow is recorded by its receipts. */
  isGate: boolean
  /** Whether observe mode turns a denial into `would_deny`. */
  observable: boolean
  judge(tx: Connection, now: Scope): Promise<Judgement<Result>>
}

const NEVER_SOFTENED = new Set<ReasonCode>([
  'source_revoked',
  'actor_revoked',
  'run_ended',
  'run_halted',
  'output_halted',
  'project_archived',
])

function newDecision(call: Call, subject: Subject, verdict: Decision['verdict'], findings: Findings, at: string) {
  const { consumer, checkedSources = 0, scope, stepId } = subject
  const { reasons, redo = [], drop = [] } = findings
  const durationMs = Math.round(call.deadline.elapsedMs)
  return {
    id: `dec_${newUid()}`,
    verdict,
    consumer,
    checkedSources,
    reasons,
    redo,
    drop,
    durationMs,
    run: scope?.id,
    step: stepId,
    createdAt: at,
  }
}

function factOf(
  decision: ReturnType<typeof newDecision>,
  { action, scope, stepName, uses = [] }: Subject,
): DecisionFact {
  const { id, verdict, consumer, checkedSources, durationMs, reasons, redo, drop } = decision
  const about = { run: scope?.uid, runId: decision.run, stepId: decision.step }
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

export function planDenial(call: Call, subject: Subject, findings: Findings, at: string): Plan<Denial> {
  const decision = newDecision(call, subject, 'deny', findings, at)
  return { facts: [factOf(decision, subject)], result: new Denial(decision) }
}

/** A denial is thrown only once it is durable. */
export function throwIfDenied<Result>(call: Call, action: Action, result: Result | Denial): Result {
  if (!(result instanceof Denial)) return result
  call.onDecision?.({ project: call.project, action, decision: result.decision })
  throw result
}

function allReasons({ deadline }: Call, before: Scope, now: Scope, found: Reason[]): Reason[] {
  const isNew = (reason: Reason) => !found.some(({ code }) => code === reason.code)
  const standing = [...standingReasons(now), ...(now.epoch === before.epoch ? [] : [EPOCH_CHANGED])]
  return [...standing.filter(isNew), ...found, ...(deadline.passed ? [deadline.reason].filter(isNew) : [])]
}

export async function decide<Result>(call: Call, check: Check<Result>): Promise<Result> {
  const { deadline } = call
  const callerWaits = () => !deadline.callerLeft && !deadline.closed

  async function plan(tx: Connection, at: string): Promise<Plan<Denial | { decision: Decision; result: Result }>> {
    const now = await currentScope(tx, check.scope.uid)
    const { sequel, grant, reasons, redo, drop } = await check.judge(tx, now)
    const withSequel = async (facts: Fact[]) => [...facts, ...((await sequel?.(facts)) ?? [])]
    const findings = { reasons: allReasons(call, check.scope, now, reasons), redo, drop }
    const isClean = findings.reasons.length === 0
    const isSoftened =
      check.observable &&
      now.mode === 'observe' &&
      callerWaits() &&
      !findings.reasons.some(({ code }) => NEVER_SOFTENED.has(code))
    if (!isClean && !isSoftened) {
      const denial = planDenial(call, check, findings, at)
      return { ...denial, facts: await withSequel(denial.facts) }
    }
    const decision = newDecision(call, check, isClean ? 'allow' : 'would_deny', findings, at)
    const granted = grant(decision, at)
    decision.step ??= granted.stepId
    return {
      facts: await withSequel([...(check.isGate ? [factOf(decision, check)] : []), ...granted.facts]),
      result: { decision, result: granted.result },
      stillHolds: isClean ? () => !deadline.passed : callerWaits,
    }
  }

  const { locks, exclusive } = check
  const { decision, result } = throwIfDenied(call, check.action, await write(call, { locks, exclusive, plan }))
  if (check.isGate) call.onDecision?.({ project: call.project, action: check.action, decision })
  return result
}
