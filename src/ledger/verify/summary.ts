// What a verified bundle says, for people and programs.
import type { Entry } from '../../protocol/facts.js'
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
}

export interface ProvenStep {
  id: string
  name: string
  /** As of the checkpoint. */
  status: ReturnType<typeof statusOf>
  outputSha256?: string | undefined
  run: { id: string; actor: string; status: string }
  sources: ProvenSource[]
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
}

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
      .map(({ match: _, ...source }) => source),
  }))
}

export const showDecisions = (entries: readonly Entry[]): ProvenDecision[] =>
  entries
    .filter((entry) => entry.kind === 'decision')
    .map(({ id, at, action, verdict, consumer, stepId: step, checkedSources, details }) => {
      const reasons = [...new Set(details.reasons.map(({ code }) => code))]
      return { id, at, action, verdict, consumer, step, checkedSources, reasons }
    })
