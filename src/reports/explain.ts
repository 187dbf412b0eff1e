// The answer to "why was this denied, who else is hit, and what do I do?", for the console and the terminal alike.

import { Problem } from '../protocol/errors.js'
import type { DecisionDetails } from '../protocol/facts.js'
import type { Decision, Run, Step } from '../protocol/types.js'
import { requireProject } from '../runmgr/request/find.js'
import { oneWithNames } from '../runmgr/request/members.js'
import { showDecision, showStep, timeText, verdictOf } from '../runmgr/request/views.js'
import { findDecision } from '../store/queries/decisions.js'
import { findRunState, type RunState } from '../store/queries/run-state.js'
import { findRun } from '../store/queries/runs.js'
import type { Row } from '../store/tables.js'
import { addReaches, type Cause, causesOf, MAX_CAUSES } from './causes.js'
import { drawLineage } from './drawn-lineage.js'
import { faultsOf } from './incidents/keys.js'
import { labelsAmong } from './labels.js'
import { showCountedRun } from './lists.js'
import { type DrawnLineage, type Marks, namedBy } from './marks.js'
import type { ReportContext } from './paging.js'
import { blockOfRun, blockOfSteps } from './state/blocks.js'
import { type Finding, History } from './state/history.js'
import { adviceText, isOpen, type State, stateOf } from './state/state.js'
import { numberText } from './text.js'
import { asides, headline, requestText } from './words.js'

export const KINDS = ['decision', 'run', 'step'] as const
export type Kind = (typeof KINDS)[number]

export interface Answer {
  decision: Decision
  request: string
  summary: string
  /** The first of the decision's reasons. */
  causes: Cause[]
  /** The first of its notices and excuses, as sentences. */
  asides: string[]
  /** For a run or a step: how many gates the run has passed since, whatever they covered. */
  allowedSince?: number | undefined
}

export interface Explanation {
  kind: Kind
  run?: (Run & { stepCount: number }) | undefined
  step?: Step | undefined
  /** The decision itself. For a run or a step, the latest denial that is not resolved, or else the latest. */
  answer?: Answer | undefined
  /** How things stand today. An allow has none, nor has a decision without a run. */
  state?: State | undefined
  /** What to do today, in order. */
  next: string[]
  lineage: DrawnLineage
}

/** The marks show what is left to repair, and not what was when the gate decided. */
function marksOf(row: Row<'decisions'>, finding: Finding | undefined): Marks {
  const decision = showDecision(row)
  const { uses } = JSON.parse(row.details) as DecisionDetails
  // An allowed start names the step that it made, which comes after the gate and not before it.
  const step = row.action === 'step' && row.verdict !== 'deny' ? undefined : decision.step
  if (decision.dropped)
    return { ...decision, uses, step, reasons: faultsOf({ ...decision, uses }), drop: decision.dropped }
  if (!finding) return { ...decision, uses, step }
  const drop = isOpen({ name: finding.outcome }) ? decision.drop : []
  return { ...decision, uses, step, redo: finding.toDiscard, drop }
}

async function answerTo(context: ReportContext, row: Row<'decisions'>, lineage: DrawnLineage, actor?: string) {
  const decision = await oneWithNames(context.store.reader, showDecision(row))
  await context.deadline.pause()
  const { stepName } = JSON.parse(row.details) as DecisionDetails
  const causes = causesOf(decision, lineage, actor)
  const all = asides(decision, row.action, actor)
  const more = all.length > MAX_CAUSES ? [`And ${numberText(all.length - MAX_CAUSES)} more.`] : []
  return {
    decision,
    request: requestText(row.action, row.consumer, stepName),
    summary: causes[0]?.summary ?? headline(decision, actor),
    causes,
    asides: [...all.slice(0, MAX_CAUSES), ...more],
  }
}

interface Today {
  run: RunState
  history: History
  finding: Finding | undefined
}

async function lookAtToday(context: ReportContext, { run, step, row }: Located): Promise<Today | undefined> {
  if (!run || (row && verdictOf(row) === 'allow')) return undefined
  const state = await findRunState(context.store.reader, { project: context.project, run: run.id, step: step?.id })
  if (!state) return undefined
  const history = new History(context, state)
  const finding = await (row ? history.ofDecision(row) : step ? history.ofStep(step) : history.ofRun())
  return { run: state, history, finding }
}

async function stateFor(context: ReportContext, kind: Kind, { run, history, finding }: Today, lineage: DrawnLineage) {
  const isUnresolved = finding !== undefined && isOpen({ name: finding.outcome })
  const ofRun = kind !== 'decision' || isUnresolved ? blockOfRun(run) : undefined
  const mayBeBlocked = kind !== 'decision' && finding?.outcome !== 'stale'
  const block = ofRun ?? (mayBeBlocked ? await blockOfSteps(context, run, lineage.steps) : undefined)

  function name(ids: string[]) {
    const steps = ids.flatMap((id) => history.steps.get(id) ?? [])
    const labelOf = labelsAmong([...lineage.steps, ...steps])
    return steps.map((step) => ({ id: step.id, label: labelOf(step) }))
  }

  const foundBy = finding && { id: finding.decision.id, createdAt: timeText(finding.decision.createdAt) }
  return { ...stateOf({ run, finding, block, name }), foundBy, isPartial: history.isPartial }
}

type Located = { run?: Row<'runs'> | undefined; step?: RunState['step']; row?: Row<'decisions'> }

async function locate(
  { store: { reader }, project }: ReportContext,
  kind: Kind,
  id: string,
): Promise<Located | undefined> {
  if (kind === 'run') {
    const run = await findRun(reader, project, id)
    return run && { run }
  }
  if (kind === 'step') {
    const state = await findRunState(reader, { project, step: id })
    return state && { step: state.step, run: await findRun(reader, project, state.id) }
  }
  const row = await findDecision(reader, project, id)
  return row && { row, run: row.runId === null ? undefined : await findRun(reader, project, row.runId) }
}

export async function kindsOf(context: ReportContext, id: string): Promise<Kind[]> {
  await requireProject(context.store.reader, context.project)
  const found = await Promise.all(KINDS.map((kind) => locate(context, kind, id)))
  return KINDS.filter((_, index) => found[index])
}

export async function explain(context: ReportContext, kind: Kind, id: string): Promise<Explanation> {
  const located = await locate(context, kind, id)
  if (!located) throw new Problem('not_found', `The ${kind} does not exist in this project.`)
  const { run, step } = located
  const today = await lookAtToday(context, located)
  const finding = today?.finding
  const denial = finding?.decision.verdict === 'allow' ? undefined : finding?.decision.id
  const row = located.row ?? (denial ? await findDecision(context.store.reader, context.project, denial) : undefined)
  const marks = row && marksOf(row, finding)
  const whole = kind === 'run' && run ? [{ throughStep: run.stepCount, throughDiscard: 0 }] : []
  const ids = [...(step ? [step.id] : []), ...(marks ? namedBy(marks) : [])]
  const start = { ids, run: run?.uid ?? '', uses: [...(marks?.uses ?? []), ...whole] }
  const lineage = await drawLineage(context, start, marks)
  const state = today && (await stateFor(context, kind, today, lineage))
  const answer = row && (await answerTo(context, row, lineage, run?.actor))
  const isOver = finding?.outcome === 'passed' || finding?.outcome === 'lifted'
  await addReaches(context, answer?.causes ?? [], isOver && step?.status !== 'discarded' ? undefined : run)
  return {
    kind,
    run: run && showCountedRun(run),
    step: step && run && (await oneWithNames(context.store.reader, showStep(step, run.id))),
    answer: answer && { ...answer, allowedSince: kind === 'decision' ? undefined : finding?.allowedSince },
    state,
    next: state?.advice.map(adviceText) ?? [...new Set(answer?.causes.map(({ advice }) => advice))],
    lineage,
  }
}
