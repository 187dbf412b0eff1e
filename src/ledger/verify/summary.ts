// What a verified bundle says, for people and programs.
import type { Entry } from '../../protocol/facts.js'
import type { Reason } from '../../protocol/types.js'
import { statusOf } from './completeness.js'
import type { StepHistory } from './trace.js'

export interface ProvenSource {
  provider: string
  id: string
  /** `read`, `included`, `offered` or `evidence`. An offered reference has no version. */
  kind: string
  revision?: string | undefined
  sourceHash?: string | undefined
  inputSha256?: string | undefined
  range?: { start: number; end: number } | undefined
  /** `passage` or `access`. Absent for `exact`. */
  match?: string | undefined
  /** Under `passage`: by what the lines around the range are found again. */
  passage?: string | undefined
}

/** An own edit, from one version of a source to the next. `null` is no version. */
export interface ProvenEdit {
  provider: string
  id: string
  from: string | null
  to: string | null
  /** The gateway saw it happen during a mutation. If not, the step announced it. */
  observed: boolean
}

export interface ProvenStep {
  id: string
  name: string
  /** As of the checkpoint. */
  status: ReturnType<typeof statusOf>
  outputSha256?: string | undefined
  run: { id: string; actor: string; status: string }
  sources: ProvenSource[]
  onChange?: 'reread' | undefined
  edits?: ProvenEdit[] | undefined
  /** The opaque ids of its members. */
  audience?: string[] | undefined
}

export interface ProvenDecision {
  id: string
  at: string
  /** The request that was decided: `step`, `attempt`, `gate`, `filter`, `read` and so on. */
  action: string
  verdict: 'allow' | 'deny' | 'would_deny'
  consumer: string
  step?: string | undefined
  checkedSources: number
  reasons: string[]
  /** The codes of the faults that did not deny. */
  notices?: string[] | undefined
  /** The ids of the steps that a filter found stale. */
  dropped?: string[] | undefined
  /** The changed sources that passed: by `passage`, `reread` or `own_edit`. */
  excused?: { source: { provider: string; id: string }; by: string }[] | undefined
  /** The opaque ids of the members whose rights counted. */
  audience?: string[] | undefined
}

function editsOf({ records }: StepHistory): ProvenEdit[] | undefined {
  const edits = records
    .filter((entry) => entry.kind === 'step.wrote')
    .map(({ source, fromHash, toHash, mutation }) => ({ ...source, from: fromHash, to: toHash, observed: !!mutation }))
  return edits.length > 0 ? edits : undefined
}

const codesOf = (reasons: Reason[]): string[] => [...new Set(reasons.map(({ code }) => code))]

export function showSteps(lineage: readonly StepHistory[], entries: readonly Entry[]): ProvenStep[] {
  const runs = new Map<string, ProvenStep['run']>()
  for (const entry of entries) {
    if (entry.kind === 'run.started') runs.set(entry.run, { id: entry.id, actor: entry.actor, status: 'running' })
    if (entry.kind === 'run.closed') Object.assign(runs.get(entry.run) ?? {}, { status: entry.status })
  }
  return lineage.map((step) => ({
    id: step.start.id,
    name: step.start.name,
    status: statusOf(step),
    outputSha256: step.records.find((entry) => entry.kind === 'step.finished')?.outputSha256,
    run: runs.get(step.start.run) as ProvenStep['run'],
    sources: step.records
      .flatMap((entry) => ('receipts' in entry ? entry.receipts : []))
      .map(({ match, ...source }) => ({ ...source, match: match === 'exact' ? undefined : match })),
    onChange: step.start.onChange,
    edits: editsOf(step),
    audience: step.start.audience,
  }))
}

export const showDecisions = (entries: readonly Entry[]): ProvenDecision[] =>
  entries
    .filter((entry) => entry.kind === 'decision')
    .map(({ id, at, action, verdict, consumer, stepId: step, checkedSources, details }) => {
      const { reasons, notices, dropped, excused, audience } = details
      const found = { reasons: codesOf(reasons), notices: notices?.length ? codesOf(notices) : undefined, excused }
      return { id, at, action, verdict, consumer, step, checkedSources, ...found, dropped, audience }
    })
