// The model's routes that read sources.
import { conflict, denial, linesOf } from './answer.js'
import { type Fault, isRetryable, standingFaults } from './gate.js'
import { type Attempt, hash, type Item, itemOf, keyOf, type Run, type Source, type State, type Step } from './state.js'

function fetchOne(state: State, run: Run, ref: any): Item | Fault {
  const page = state.look(ref, run.actor)
  if (typeof page === 'string') return { code: page, source: ref }
  if (ref.sourceHash && ref.sourceHash !== hash(page.text)) return { code: 'source_changed', source: ref }
  const start = ref.quote && page.text.indexOf(ref.quote)
  const range = ref.quote ? { start, end: start + ref.quote.length } : ref.range
  if (range && (range.start < 0 || range.end > page.text.length)) return { code: 'excerpt_not_found', source: ref }
  return itemOf(ref, page, range)
}

/** `known` is what is wrong before any provider is asked, and `found` what is wrong with its answers. */
function refusal(state: State, run: Run, step: Step | undefined, known: Fault[], found: Fault[]) {
  if (step && step.status !== 'open' && run.status === 'running') return conflict('step_closed')
  const before = [...standingFaults(state, run), ...known]
  const outdated = step && step.epoch !== state.project.epoch ? [step] : []
  const faults = [...outdated.map((holder) => ({ code: 'epoch_changed', holder })), ...(before.length ? before : found)]
  if (faults.length > 0) return denial(faults, outdated)
}

function handOut(state: State, run: Run, step: Step | undefined, refs: any[], partial: boolean): any {
  const found = refs.map((ref) => fetchOne(state, run, ref))
  const faults = found.filter((it) => 'code' in it)
  const items = found.filter((it): it is Item => !('code' in it))
  const refused = refusal(state, run, step, [], partial ? faults.filter(isRetryable) : faults)
  if (refused) return refused
  step?.receipts.push(...items.map((it) => ({ source: it, version: it, match: state.providers[it.provider].match })))
  return { status: 200, items, rejected: linesOf(faults) }
}

export const resolve = (state: State, run: Run, { sources }: any) => handOut(state, run, undefined, sources, true)

export const read = (state: State, step: Step, { sources, partial }: any) =>
  handOut(state, step.run, step, sources, partial)

export function evidence(state: State, attempt: Attempt, source: Source) {
  const { step } = attempt
  const soFar = state.attempts.slice(0, state.attempts.indexOf(attempt) + 1).filter((it) => it.step === step)
  if (!soFar.some(({ request }) => request.offered.map(keyOf).includes(keyOf(source)))) {
    return refusal(state, step.run, step, [{ code: 'reference_not_offered', source }], [])
  }
  return { ...handOut(state, step.run, step, [source], false), rejected: undefined }
}

export function write(state: State, step: Step, { source, sourceHash }: any) {
  const provider = state.providers[source.provider]
  const known = provider && !provider.writable ? [{ code: 'provider_unsupported', source }] : []
  const page = state.look(source, step.run.actor)
  const found = typeof page === 'string' && page !== 'source_missing' ? [{ code: page, source }] : []
  const refused = refusal(state, step.run, step, known, found)
  if (refused) return refused
  step.links.push({
    source,
    from: typeof page === 'string' ? null : hash(page.text),
    to: sourceHash,
    actor: step.run.actor,
  })
  return { status: 201 }
}
