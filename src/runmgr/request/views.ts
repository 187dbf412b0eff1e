// Stored rows as callers see them.
import type { DecisionDetails, Receipt } from '../../protocol/facts.js'
import type { Attempt, Decision, Item, Run, Step } from '../../protocol/types.js'
import type { AttemptRow } from '../../store/queries/attempts.js'
import type { Row } from '../../store/tables.js'

export const timeText = (milliseconds: number): string => new Date(milliseconds).toISOString()

export const showRun = ({ id, actor, origin, status, labels, createdAt }: Row<'runs'>): Run => ({
  id,
  actor,
  origin,
  status,
  labels: JSON.parse(labels) as Run['labels'],
  createdAt: timeText(createdAt),
})

type ShownStep = Pick<
  Row<'steps'>,
  'id' | 'name' | 'status' | 'outputSha256' | 'cited' | 'citedOutside' | 'onChange' | 'audience' | 'createdAt'
>

/** Here and in a decision, the audience is still ids: see members.ts. */
export const showStep = (step: ShownStep, run: string): Step => ({
  id: step.id,
  run,
  name: step.name,
  status: step.status,
  outputSha256: step.outputSha256 ?? undefined,
  drift: step.cited === null ? undefined : (step.citedOutside ?? 0) / Math.max(step.cited, 1),
  onChange: step.onChange ?? undefined,
  audience: step.audience === null ? undefined : (JSON.parse(step.audience) as string[]),
  createdAt: timeText(step.createdAt),
})

export const verdictOf = ({ verdict }: Pick<Row<'decisions'>, 'verdict'>): Decision['verdict'] =>
  verdict === 'filtered' ? 'allow' : verdict

export function showDecision(row: Row<'decisions'>): Decision {
  const { id, consumer, checkedSources, durationMs } = row
  const { reasons, redo, drop, notices, dropped, excused, audience } = JSON.parse(row.details) as DecisionDetails
  const about = { run: row.runId ?? undefined, step: row.stepId ?? undefined, createdAt: timeText(row.createdAt) }
  return {
    id,
    verdict: verdictOf(row),
    consumer,
    checkedSources,
    reasons,
    redo,
    drop,
    durationMs,
    notices,
    dropped,
    excused,
    audience,
    ...about,
  }
}

export const receiptOf = (row: Row<'receipts'>): Receipt => ({
  kind: row.kind,
  match: row.passage === null ? row.matchMode : 'passage',
  provider: row.provider,
  id: row.sourceId,
  revision: row.revision ?? undefined,
  sourceHash: row.sourceHash ?? undefined,
  inputSha256: row.inputSha256 ?? undefined,
  range: row.rangeStart === null || row.rangeEnd === null ? undefined : { start: row.rangeStart, end: row.rangeEnd },
  passage: row.passage || undefined,
})

const itemOf = ({ kind: _, match: __, revision = '', sourceHash = '', inputSha256 = '', ...rest }: Receipt): Item => ({
  ...rest,
  revision,
  sourceHash,
  inputSha256,
})

type ShownAttempt = Pick<AttemptRow, 'id' | 'delivery' | 'promptSha256' | 'model' | 'userInputSha256'>

export function showAttempt(attempt: ShownAttempt, step: string, receipts: Receipt[]): Attempt {
  const items = (kind: Receipt['kind']) => receipts.filter((receipt) => receipt.kind === kind).map(itemOf)
  return {
    id: attempt.id,
    step,
    delivery: attempt.delivery,
    promptSha256: attempt.promptSha256,
    model: attempt.model ?? undefined,
    userInputSha256: attempt.userInputSha256 ?? undefined,
    included: items('included'),
    offered: items('offered').map(({ provider, id }) => ({ provider, id })),
    evidence: [...new Map(items('evidence').map((item) => [JSON.stringify(item), item])).values()],
  }
}
