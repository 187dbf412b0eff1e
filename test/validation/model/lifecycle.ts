// The model's routes that read no source.
import { conflict, denial, idsOf, notFound } from './answer.js'
import { type Attempt, keyOf, lineageOf, type Run, type Source, type State, type Step } from './state.js'

export function createRun(state: State, { id, actor, origin }: any) {
  const known = state.run(id)
  if (known && (known.actor !== actor || known.origin !== origin)) return conflict('id_conflict')
  if (known) return { status: 201, run: known.status }
  if (state.project.status === 'archived') return denial([{ code: 'project_archived' }])
  state.runs.push({ id, actor, origin, status: 'running' })
  return { status: 201, run: 'running' }
}

export function settle(_state: State, attempt: Attempt, { delivery }: any) {
  if (attempt.delivery === delivery) return { status: 200 }
  if (attempt.delivery !== 'attempted') return conflict('attempt_settled')
  const { run, status } = attempt.step
  if (run.status !== 'running') return denial([{ code: `run_${run.status}` }])
  if (status !== 'open') return conflict('step_closed')
  attempt.delivery = delivery
  return { status: 200 }
}

export function finish(state: State, step: Step, request: any) {
  const asked = JSON.stringify(request)
  if (step.finishedWith === asked) return { status: 200, step: step.status }
  if (step.run.status !== 'running') return denial([{ code: `run_${step.run.status}` }])
  if (step.status !== 'open') return conflict('step_closed')
  const isUnsettled = state.attempts.some((it) => it.step === step && ['attempted', 'unknown'].includes(it.delivery))
  step.status = isUnsettled ? 'unbound' : request.outcome
  step.output = isUnsettled ? undefined : request.outputSha256
  step.finishedWith = asked
  for (const item of request.seen ?? []) {
    step.receipts.push({ source: item, version: item, match: state.providers[item.provider]?.match ?? 'exact' })
  }
  for (const other of (request.seenSteps ?? []).map(state.step)) {
    if (!other) step.stains.add('provenance_unknown')
    else if (other !== step) step.parents.add(other)
  }
  return { status: 200, step: step.status }
}

export function discard(state: State, run: Run, { steps }: any) {
  const named = steps.map(state.step)
  if (named.some((step) => step?.run !== run)) return notFound
  const discarded = state.stepsOf(run).filter((step) => named.some((it) => lineageOf([step]).has(it)))
  for (const step of discarded) step.status = 'discarded'
  return { status: 200, discarded: idsOf(discarded) }
}

const closeAs = (status: string) => (state: State, run: Run) => {
  if (run.status !== 'halted') run.status = status
  for (const step of state.stepsOf(run)) if (step.status === 'open') step.status = 'failed'
  return { status: 200, run: run.status }
}

export const end = closeAs('ended')
export const halt = closeAs('halted')

export function erase(state: State, { actor }: any) {
  const erasedRuns = state.runs.filter((run) => run.actor === actor).length
  for (const step of state.steps) if (step.run.actor === actor) step.isErased = true
  for (const step of state.steps) step.audience = step.audience.map((member) => (member === actor ? '?' : member))
  state.runs = state.runs.filter((run) => run.actor !== actor)
  state.steps = state.steps.filter((step) => !step.isErased)
  state.attempts = state.attempts.filter(({ step }) => !step.isErased)
  return { status: 200, erasedRuns }
}

const listing = (steps: Step[]) => ({ status: 200, steps: steps.map(({ id, status }) => `${id} ${status}`).sort() })

export const listSteps = (state: State, run: Run) => listing(state.stepsOf(run))

export function impact(state: State, source: Source) {
  const holds = (step: Step) => step.receipts.some((it) => keyOf(it.source) === keyOf(source))
  return listing(state.steps.filter((step) => [...lineageOf([step])].some(holds)))
}
