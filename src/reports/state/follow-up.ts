// What has become of one denial, by the steps' states and the run's later gates. No provider is asked.

import { isRetryable, type ReasonCode, redoHelps } from '../../protocol/reasons.js'
import type { Decision, Reason } from '../../protocol/types.js'
import { isGateAction } from '../../runmgr/gate/question.js'
import { groupBy } from '../paging.js'
import type { LaterGates } from './later-gates.js'
import type { PastDecision } from './past-decisions.js'
import type { RunSteps } from './run-steps.js'

/** The first four need action, the most pressing first. */
export const OUTCOMES = ['stale', 'discarded', 'denied', 'outage', 'lifted', 'passed', 'repaired'] as const

/** Every gate checks these, so any allow shows that they are over. */
const OF_EVERY_GATE: ReasonCode[] = ['actor_revoked', 'project_archived']

type Redo = Decision['redo']

export interface FollowUp {
  outcome: (typeof OUTCOMES)[number]
  /** Those that may still hold. */
  reasons: Reason[]
  toDiscard: Redo
  /** Discarded, and not run again yet. */
  toRun: Redo
  /** From the id of a step in `redo` to that of the step which ran in its place. */
  replacements: Map<string, string>
  hasRequestPassed: boolean
}

export interface Evidence {
  steps: RunSteps
  later: LaterGates
  /** Whether the store shows that a reason's cause has been taken away. */
  isLifted(reason: Reason): boolean
}

/** A retry is a new step of the same name. Namesakes are paired in order. */
function findReplacements(redo: Redo, { steps, later }: Evidence): Map<string, string> {
  const isUsable = ({ step }: Redo[number]) => ['open', 'succeeded'].includes(steps.get(step)?.status ?? '')
  const old = new Set(redo.map(({ step }) => step))
  const started = later.startedSteps.filter((each) => isUsable(each) && !old.has(each.step))
  const byName = groupBy(started, ({ name }) => name)
  const replacements = new Map<string, string>()
  for (const { step, name } of redo) {
    const next = byName.get(name)?.shift()
    if (next) replacements.set(step, next.step)
  }
  return replacements
}

/** The reasons that no later gate has disproved. */
function openReasons(denial: PastDecision, { steps, later }: Evidence, passed: Set<string>): Reason[] {
  const { action, stepId, stepName, uses, reasons } = denial
  const covered = [...steps.under({ uses, ids: stepId === null ? [] : [stepId] })]
  if (covered.length > 0 && covered.every((id) => passed.has(id))) return []
  const isRepeated = later.allowedSameAs(denial)
  // A bare gate has no name, so only the steps that it covers tell it from another.
  const isOutageOver = isRepeated && (stepName !== undefined || covered.length === 0)
  const isAllGone = covered.length > 0 && covered.every((id) => passed.has(id) || steps.get(id)?.status === 'discarded')
  // An allowed read leaves no decision.
  const hasGoneOn = !isGateAction(action) && (later.count > 0 || steps.get(stepId ?? '')?.status === 'succeeded')
  return reasons.filter((reason) => {
    const holders = reason.steps ?? []
    if (holders.length > 0) return !holders.every((id) => passed.has(id))
    if (hasGoneOn || (later.count > 0 && OF_EVERY_GATE.includes(reason.code))) return false
    return isRetryable(reason) ? !(isOutageOver || isAllGone) : !isRepeated
  })
}

export function followUp(denial: PastDecision, evidence: Evidence): FollowUp {
  const { steps, later, isLifted } = evidence
  const passed = steps.under(later.roots)
  const open = openReasons(denial, evidence, passed)
  const goneBefore = new Set(open.flatMap(({ code, steps = [] }) => (code === 'output_discarded' ? steps : [])))
  // What else was wrong with a step that had been discarded already no longer matters.
  const isMoot = ({ code, steps }: Reason) => code !== 'output_discarded' && steps?.every((id) => goneBefore.has(id))
  const reasons = open.filter((reason) => !isLifted(reason) && !isMoot(reason))
  const hasRequestPassed = later.allowedSameAs(denial)

  const redo = denial.redo.filter(({ step }) => !goneBefore.has(step))
  const gone = redo.filter(({ step }) => steps.get(step)?.status === 'discarded')
  const left = redo.filter(({ step }) => steps.get(step)?.status !== 'discarded' && !passed.has(step))
  // Steps past the bound are taken to be discarded if all the others are.
  const isLeft = left.some(({ step }) => steps.get(step)) || gone.length === 0
  const toDiscard = isLeft && reasons.some(redoHelps) ? left : []
  const replacements = findReplacements(redo, evidence)
  const toRun = gone.filter(({ step }) => !replacements.has(step))
  const uncured = reasons.filter((reason) => !isRetryable(reason) && !(gone.length > 0 && redoHelps(reason)))

  function outcome(): FollowUp['outcome'] {
    if (toDiscard.length > 0)
      return hasRequestPassed && toDiscard.every(({ step }) => replacements.has(step)) ? 'repaired' : 'stale'
    if (!hasRequestPassed && toRun.length > 0) return 'discarded'
    if (!hasRequestPassed && uncured.length > 0) return denial.drop.length > 0 ? 'stale' : 'denied'
    if (gone.length > 0) return 'repaired'
    if (reasons.some(isRetryable)) return 'outage'
    return open.length > 0 && !hasRequestPassed ? 'lifted' : 'passed'
  }

  return { outcome: outcome(), reasons, toDiscard, toRun, replacements, hasRequestPassed }
}
