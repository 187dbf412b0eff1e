// The model's routes that pass the gate.
import { isDeepStrictEqual } from 'node:util'
import { conflict, decision, denial, linesOf, notFound } from './answer.js'
import {
  type Fault,
  isRetryable,
  judge,
  membersOf,
  type Question,
  repair,
  resolveUses,
  standingFaults,
  verdictOf,
} from './gate.js'
import type { Run, State, Step } from './state.js'

/** What stops all work in this run, or in this step of it. */
function refusal(state: State, run: Run, step?: Step, audience?: string[]) {
  if (step && step.status !== 'open' && run.status === 'running') return conflict('step_closed')
  const faults = standingFaults(state, run, membersOf(run, step, audience))
  if (faults.length > 0) return denial(faults)
}

function adopt(step: Step, used: Step[]) {
  for (const parent of used) if (parent !== step) step.parents.add(parent)
}

/** `admit` makes the call's own change, and gives the step that takes the uses. */
function pass(state: State, question: Question, status: number, admit: () => Step | undefined) {
  const refused = refusal(state, question.run, question.step, question.audience)
  if (refused) return refused
  const { used, useFaults, faults, notices, redo, drop } = judge(state, question)
  const verdict = verdictOf(state, faults)
  if (verdict === 'deny') return { ...denial(faults, redo, drop), notices: linesOf(notices) }
  const step = admit()
  if (step) adopt(step, used)
  if (question.uses !== 'all') for (const { code } of useFaults) step?.stains.add(code)
  return { status, ...decision(verdict, faults, redo, drop), notices: linesOf(notices) }
}

export function start(state: State, run: Run, request: any) {
  const known = state.step(request.id)
  if (known && (known.run !== run || !isDeepStrictEqual(known.request, request))) return conflict('id_conflict')
  const answer = pass(state, { ...request, run, step: known, isRepeat: true }, 201, () => {
    if (known) return known
    const overlaps = new Set(state.stepsOf(run).filter(({ status }) => status === 'open'))
    const { id, name } = request
    const records = {
      parents: new Set<Step>(),
      receipts: [],
      links: [],
      stains: new Set<string>(),
      audience: request.audience ?? [],
    }
    const step = { id, name, run, request, status: 'open', epoch: state.project.epoch, overlaps, ...records }
    for (const other of overlaps) other.overlaps.add(step)
    state.steps.push(step)
    return step
  })
  return answer.status === 201 ? { ...answer, step: 'open' } : answer
}

export function attempt(state: State, step: Step, request: any) {
  const { run } = step
  const known = state.attempt(request.id)
  const isIncomplete = request.included.some(({ revision }) => !revision)
  if (isIncomplete || (request.userInputSha256 && run.origin === 'automated')) {
    return { status: 422, code: 'receipt_rejected' }
  }
  if (known && (known.step !== step || !isDeepStrictEqual(known.request, request))) return conflict('id_conflict')
  if (known && known.delivery !== 'attempted' && step.status === 'open') return conflict('attempt_settled')
  const manifest = [
    ...request.included.map((it) => ({ source: it, version: it, match: state.providers[it.provider]?.match })),
    ...request.offered.map((source) => ({ source })),
  ]
  return pass(state, { run, step, uses: [], manifest }, 201, () => {
    if (known) return step
    state.attempts.push({ id: request.id, step, request, delivery: 'attempted' })
    step.receipts.push(...manifest)
    return step
  })
}

export function gate(state: State, run: Run, request: any) {
  const step = request.step && state.step(request.step)
  if (request.step && step?.run !== run) return notFound
  return pass(state, { ...request, run, step }, 200, () => step)
}

export function filter(state: State, run: Run, request: any) {
  const step = request.step && state.step(request.step)
  if (request.step && step?.run !== run) return notFound
  const refused = refusal(state, run, step, request.audience)
  if (refused) return refused
  const ask = (uses: any[], beside: any[]) =>
    judge(state, {
      run,
      uses,
      onChange: request.onChange,
      audience: request.audience,
      within: step,
      beside: [...resolveUses(state, { run, uses: beside }).used, ...(step ? [step] : [])],
    })
  // The fresh uses are the largest set in which each is sound, given the links of them all.
  let fresh = request.uses
  for (const _ of request.uses) fresh = fresh.filter((use) => ask([use], fresh).faults.length === 0)
  const { used } = resolveUses(state, { run, uses: fresh })
  const own = judge(state, { run, step, uses: [], beside: used, audience: request.audience })
  const judged = request.uses.map((use) => ask([use], fresh))
  const entries = judged.map(({ faults }) => faults)
  const changed: Fault[][] = judged.map(({ notices }) => notices.map(({ code, source }) => ({ code, source })))
  const fatal = [...own.faults, ...entries.flat().filter(isRetryable)]
  if (fatal.length > 0) {
    const all = resolveUses(state, { run, uses: request.uses }).used
    const { redo, drop } = repair({ run, step, uses: [] }, all, fatal)
    return denial(fatal, redo, drop)
  }
  if (step) adopt(step, used)
  const results = entries.map((faults, index) => ({
    fresh: fresh.includes(request.uses[index]),
    reasons: linesOf(faults),
    verdict: verdictOf(state, faults),
    notices: linesOf(changed[index]),
  }))
  return { status: 200, ...decision('allow'), results, notices: linesOf([...entries, ...changed].flat()) }
}
