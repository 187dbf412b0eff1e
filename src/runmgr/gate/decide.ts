// How gates and reads end: under the store's locks they look at the state again, then commit an allow or a denial.
import { Denial } from '../../protocol/errors.js'
import type { Action, Edge, Fact } from '../../protocol/facts.js'
import type { Consumer, Decision, Reason } from '../../protocol/types.js'
import type { Connection, Lock } from '../../store/database.js'
import type { RunState } from '../../store/queries/run-state.js'
import { newUid } from '../../store/uid.js'
import type { Plan } from '../../store/write.js'
import type { RequestContext } from '../request/context.js'
import { type Audience, identify, withIds } from '../request/members.js'
import { updateRun } from '../request/update-run.js'
import { verdictUnder } from './mode.js'
import { shortenRepeat } from './repeats.js'
import { EPOCH_CHANGED, runChecks } from './run-checks.js'

/** What a decision is about. */
export interface Subject {
  action: Action
  consumer: Consumer
  state?: RunState
  /** For a step that is yet to be made. */
  stepName?: string | undefined
  uses?: Edge[]
  checkedSources?: number
}

export type Findings = Pick<Decision, 'reasons'> &
  Partial<Pick<Decision, 'redo' | 'drop' | 'notices' | 'dropped' | 'excused'>>

export interface Judgement<Result> {
  findings: Findings
  /** What an allow adds to the store, and what it answers. */
  grant(
    decision: Decision,
    at: string,
    audience: Audience | undefined,
  ): { facts: Fact[]; result: Result; stepId?: string }
  /** What is recorded whatever the verdict, after the facts of the verdict itself. */
  sequel?(planned: Fact[]): Promise<Fact[]>
}

export interface Check<State extends RunState, Result> extends Subject {
  state: State
  locks: Lock[]
  /** As for the store's `Write`. */
  exclusive?: boolean
  /** A gate records its allows too. A read's allow is recorded by its receipts. */
  isGate: boolean
  /** Whether observe mode turns a denial into `would_deny`. */
  observable: boolean
  judge(now: State, tx: Connection): Promise<Judgement<Result>>
}

function newDecision(
  context: RequestContext,
  subject: Subject,
  verdict: Decision['verdict'],
  findings: Findings,
  at: string,
  audience: Audience | undefined,
) {
  const { consumer, checkedSources = 0, state } = subject
  const { reasons, redo = [], drop = [], notices, dropped, excused } = findings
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
    notices,
    dropped,
    excused,
    audience: audience && [...audience.ids.keys()],
    run: state?.id,
    step: state?.step?.id,
    createdAt: at,
  }
}

/** The facts that store a decision, and what to call once they are durable. */
function record(
  decision: ReturnType<typeof newDecision>,
  { action, state, stepName, uses = [] }: Subject,
  members: Audience | undefined,
): Pick<Plan<unknown>, 'facts' | 'onCommit'> {
  const stored = members && state ? withIds(decision, members, state) : decision
  const { id, verdict, consumer, checkedSources, durationMs, run, step, createdAt: _, ...found } = stored
  const { fact, onCommit } = shortenRepeat({
    kind: 'decision',
    id,
    action,
    verdict,
    consumer,
    checkedSources,
    durationMs,
    run: state?.uid,
    runId: run,
    stepId: step,
    details: { ...found, uses, stepName: state?.step?.name ?? stepName },
  })
  return { facts: members ? [...members.facts, fact] : [fact], onCommit }
}

export function planDenial(
  context: RequestContext,
  subject: Subject,
  findings: Findings,
  at: string,
  audience?: Audience,
): Plan<Denial> {
  const decision = newDecision(context, subject, 'deny', findings, at, audience)
  return { ...record(decision, subject, audience), result: new Denial(decision) }
}

/** A denial is thrown only once it is durable. */
export function throwIfDenied<Result>(context: RequestContext, action: Action, result: Result | Denial): Result {
  if (!(result instanceof Denial)) return result
  context.onDecision?.({ project: context.project, action, decision: result.decision })
  throw result
}

function allReasons({ deadline }: RequestContext, before: RunState, now: RunState, found: Reason[]): Reason[] {
  const isNew = (reason: Reason) => !found.some(({ code, actor }) => code === reason.code && actor === reason.actor)
  const standing = [...runChecks(now), ...(now.epoch === before.epoch ? [] : [EPOCH_CHANGED])]
  return [...standing.filter(isNew), ...found, ...(deadline.passed ? [deadline.reason].filter(isNew) : [])]
}

export async function decide<State extends RunState, Result>(
  context: RequestContext,
  check: Check<State, Result>,
): Promise<Result> {
  const { deadline } = context
  const callerWaits = () => !deadline.callerLeft && !deadline.closed

  async function plan(
    now: State,
    at: string,
    tx: Connection,
  ): Promise<Plan<Denial | { decision: Decision; result: Result }>> {
    const { sequel, grant, findings: found } = await check.judge(now, tx)
    const withSequel = async (facts: Fact[]) => [...facts, ...((await sequel?.(facts)) ?? [])]
    const findings = { ...found, reasons: allReasons(context, check.state, now, found.reasons) }
    const isClean = findings.reasons.length === 0
    const isSoftened = check.observable && callerWaits() && verdictUnder(now, findings.reasons) === 'would_deny'
    const audience = identify(now)
    if (!isClean && !isSoftened) {
      const denial = planDenial(context, check, findings, at, audience)
      return { ...denial, facts: await withSequel(denial.facts) }
    }
    const decision = newDecision(context, check, isClean ? 'allow' : 'would_deny', findings, at, audience)
    const granted = grant(decision, at, audience)
    decision.step ??= granted.stepId
    const { facts, onCommit } = record(decision, check, audience)
    return {
      facts: await withSequel(check.isGate ? [...facts, ...granted.facts] : granted.facts),
      onCommit,
      result: { decision, result: granted.result },
      stillHolds: isClean ? () => !deadline.passed : callerWaits,
      holdsUntilMs: isClean ? performance.now() + context.deadlineMs - deadline.elapsedMs : undefined,
    }
  }

  const { locks, exclusive } = check
  const { decision, result } = throwIfDenied(
    context,
    check.action,
    await updateRun(context, check.state, { locks, exclusive, plan }),
  )
  if (check.isGate) context.onDecision?.({ project: context.project, action: check.action, decision })
  return result
}
