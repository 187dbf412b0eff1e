// The answer to "why was this denied, who else is hit, and what do I do?", for the console and the terminal alike.

import { Problem } from '../protocol/errors.js'
import type { DecisionDetails } from '../protocol/facts.js'
import { isRetryable } from '../protocol/reasons.js'
import type { Decision, Reason, Run, Step } from '../protocol/types.js'
import { requireProject } from '../runmgr/request/find.js'
import { oneWithNames } from '../runmgr/request/members.js'
import { showDecision, showRun, showStep } from '../runmgr/request/views.js'
import { findDecision } from '../store/queries/decisions.js'
import type { Backwards } from '../store/queries/reports/backwards.js'
import { selectNewestOfRun } from '../store/queries/reports/decisions.js'
import { findRunState } from '../store/queries/run-state.js'
import { findRun } from '../store/queries/runs.js'
import type { Row } from '../store/tables.js'
import { dependents, type Reach } from './dependents.js'
import { drawLineage } from './drawn-lineage.js'
import { DECISIONS_AT_ONCE, detailsOf } from './lists.js'
import { type DrawnLineage, type Marks, namedBy } from './marks.js'
import { nextSteps } from './next-steps.js'
import { backwards, type ReportContext } from './paging.js'
import { numberText } from './text.js'
import { asides, headline, requestText, wordsFor } from './words.js'

export const KINDS = ['decision', 'run', 'step'] as const
export type Kind = (typeof KINDS)[number]

/** How far back in a run its latest denial is looked for. */
export const SEARCHED_DECISIONS = 1000
/** Of the denials that are too large for a list, how many are read whole to see whether they concern a step. */
const MAX_LARGE_DENIALS = 5
const MAX_CAUSES = 20
const MAX_REACHES = 3

export interface Cause extends Reason {
  summary: string
  advice: string
  /** All that has the source in its lineage. Only the first few causes have it. */
  reach?: Reach | undefined
}

export interface Answer {
  decision: Decision
  request: string
  summary: string
  /** The first of the decision's reasons. */
  causes: Cause[]
  /** The first of its notices and excuses, as sentences. */
  asides: string[]
  /** For the latest denial of a run or a step: how many gates the run has passed since. */
  allowedSince?: number | undefined
}

export interface Explanation {
  kind: Kind
  run?: (Run & { stepCount: number }) | undefined
  step?: Step | undefined
  /** The decision itself, or the latest denial that concerns the run or the step. */
  answer?: Answer | undefined
  /** What to do, in order. */
  next: string[]
  lineage: DrawnLineage
}

type Found = { row: Row<'decisions'>; allowedSince?: number }

const names = (id: string, { reasons, redo }: Pick<Decision, 'reasons' | 'redo'>): boolean =>
  redo.some(({ step }) => step === id) || reasons.some(({ steps }) => steps?.includes(id))

async function latestDenial(context: ReportContext, run: string, step?: string): Promise<Found | undefined> {
  const load = (window: Backwards) => selectNewestOfRun(context.store.reader, { run, ...window })
  let [allowedSince, large] = [0, 0]
  for await (const rows of backwards(context, load, { most: SEARCHED_DECISIONS, atOnce: DECISIONS_AT_ONCE })) {
    for (const listed of rows) {
      if (listed.verdict === 'allow' || listed.verdict === 'filtered') {
        allowedSince++
        continue
      }
      const isOwn = step === undefined || listed.stepId === step
      if (!isOwn) {
        const details = detailsOf(listed)
        if (details ? !names(step, details) : ++large > MAX_LARGE_DENIALS) continue
      }
      const row = await findDecision(context.store.reader, context.project, listed.id)
      if (row && (isOwn || names(step, showDecision(row)))) return { row, allowedSince }
      await context.deadline.pause()
    }
  }
  return undefined
}

async function answerTo(
  context: ReportContext,
  { row, allowedSince }: Found,
  actor?: string,
): Promise<[Answer, Marks]> {
  const decision = await oneWithNames(context.store.reader, showDecision(row))
  await context.deadline.pause()
  const { uses, stepName } = JSON.parse(row.details) as DecisionDetails
  const worded = decision.reasons
    .slice(0, MAX_CAUSES)
    .map((reason): Cause => ({ ...reason, ...wordsFor(reason, actor) }))
  // An outage has a reason for each source, and they all say the same.
  const causes = worded.filter(({ summary }, index) => worded.findIndex((cause) => cause.summary === summary) === index)
  for (const cause of causes.slice(0, MAX_REACHES))
    if (cause.source && !isRetryable(cause)) cause.reach = (await dependents(context, cause.source)).reach
  const request = requestText(row.action, row.consumer, stepName)
  const all = asides(decision, row.action, actor)
  const more = all.length > MAX_CAUSES ? [`And ${numberText(all.length - MAX_CAUSES)} more.`] : []
  const firstAsides = [...all.slice(0, MAX_CAUSES), ...more]
  // An allowed start names the step that it made, which comes after the gate and not before it.
  const step = row.action === 'step' && row.verdict !== 'deny' ? undefined : decision.step
  return [
    { decision, request, summary: headline(decision, actor), causes, asides: firstAsides, allowedSince },
    { ...decision, uses, step },
  ]
}

async function locate({ store: { reader }, project }: ReportContext, kind: Kind, id: string) {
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
  const { run, step, row } = located
  const found = row ? { row } : run && (await latestDenial(context, run.uid, step?.id))
  const [answer, marks] = found ? await answerTo(context, found, run?.actor) : []
  const whole = kind === 'run' && run ? [{ throughStep: run.stepCount, throughDiscard: 0 }] : []
  const ids = [...(step ? [step.id] : []), ...(marks ? namedBy(marks) : [])]
  const start = { ids, run: run?.uid ?? '', uses: [...(marks?.uses ?? []), ...whole] }
  const lineage = await drawLineage(context, start, marks)
  return {
    kind,
    run: run && { ...showRun(run), stepCount: run.stepCount },
    step: step && run && (await oneWithNames(context.store.reader, showStep(step, run.id))),
    answer,
    next: nextSteps({ answer, lineage }),
    lineage,
  }
}
