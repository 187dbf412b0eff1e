// Checks, from the entries alone, that no part of a lineage is missing.
import type { Entry } from '../../protocol/facts.js'
import { VerificationError } from './error.js'
import { type StepHistory, Trace, usesOf } from './trace.js'

function incomplete(message: string): never {
  throw new VerificationError('incomplete', message)
}

export function statusOf({ records }: StepHistory): 'open' | 'succeeded' | 'failed' | 'unbound' | 'discarded' {
  const last = records.at(-1)
  if (last?.kind === 'step.finished') return last.status
  if (last?.kind === 'step.discarded') return 'discarded'
  return last?.kind === 'step.cut' ? 'failed' : 'open'
}

function checkStep(step: StepHistory, trace: Trace, passes: Map<string, number>): void {
  const { id } = step.start
  const gap = step.records.findIndex(({ record }, index) => record !== index + 1)
  if (gap >= 0) incomplete(`Record ${gap + 1} of step ${id} is missing.`)
  const attempts = step.records.filter(({ kind }) => kind === 'attempt.started').length
  if (!passes.has(`step ${id}`)) incomplete(`The decision that admitted step ${id} is missing.`)
  if ((passes.get(`attempt ${id}`) ?? 0) < attempts) incomplete(`A decision on an attempt of step ${id} is missing.`)
  // A step names one that is open only as unfinished or in observe mode, and then it says so.
  if (usesOf(step).some((edge) => 'fault' in edge)) return
  for (const edge of step.records.flatMap((entry) => ('uses' in entry && !entry.unfinished ? entry.uses : []))) {
    const parent = 'parent' in edge && trace.get(edge.parent)
    if (parent && statusOf(parent) === 'open') incomplete(`The end of step ${parent.start.id} is missing.`)
  }
}

/** The lineage of the step with this id, that step first. */
export function completeLineage(entries: readonly Entry[], stepId: string): StepHistory[] {
  const trace = new Trace()
  const runs = new Set<string>()
  const passes = new Map<string, number>()
  let uid: string | undefined
  for (const entry of entries) {
    trace.add(entry)
    if (entry.kind === 'run.started') runs.add(entry.run)
    if (entry.kind === 'step.started' && entry.id === stepId) uid = entry.step
    if (entry.kind !== 'decision' || entry.verdict === 'deny') continue
    const key = `${entry.action} ${entry.stepId}`
    passes.set(key, (passes.get(key) ?? 0) + 1)
  }
  const [unknown] = trace.follow([uid ?? incomplete(`The start of step ${stepId} is missing.`)])
  if (unknown || trace.gaps.length > 0) {
    incomplete(`A step in the lineage of ${stepId} is missing: it was taken out of the bundle, or its run was erased.`)
  }
  for (const step of trace.lineage) {
    if (!runs.has(step.start.run)) incomplete(`The start of the run of step ${step.start.id} is missing.`)
    checkStep(step, trace, passes)
  }
  return [...trace.lineage]
}
