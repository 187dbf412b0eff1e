// The model's routes that read sources.
import { conflict, denial, linesOf, notFound } from './answer.js'
import { hasPassage } from './changes.js'
import { type Fault, faultsOfMembers, isRetryable, membersOf, standingFaults } from './gate.js'
import {
  type Attempt,
  hash,
  type Item,
  itemOf,
  keyOf,
  lineageOf,
  type Mutation,
  type Page,
  type Run,
  type Source,
  type State,
  type Step,
} from './state.js'

function fetchOne(state: State, run: Run, members: string[], ref: any): Item | Fault | Fault[] {
  const page = state.look(ref, run.actor)
  if (typeof page === 'string') return { code: page, source: ref }
  const ofMembers = faultsOfMembers(state, run, members, ref)
  if (ofMembers.length > 0) return ofMembers
  const byPassage = state.providers[ref.provider].match === 'passage'
  const changed = ref.sourceHash && ref.sourceHash !== hash(page.text) && { code: 'source_changed', source: ref }
  if (changed && !(byPassage && ref.quote)) return changed
  const range = ref.quote ? rangeOfQuote(page.text, ref.quote) : ref.range
  if (range && (range.start < 0 || range.end > page.text.length))
    return changed || { code: 'excerpt_not_found', source: ref }
  return { ...itemOf(ref, page, range), ...(byPassage && hasPassage(page.text, range) && { passage: true }) }
}

function rangeOfQuote(text: string, quote: string) {
  const found = text.includes(quote) ? quote : (text.match(quote.replaceAll(/\s+/g, '\\s+'))?.[0] ?? quote)
  return { start: text.indexOf(found), end: text.indexOf(found) + found.length }
}

/** `known` is what is wrong before any provider is asked, and `found` what is wrong with its answers. */
function refusal(state: State, run: Run, step: Step | undefined, known: Fault[], found: Fault[], audience?: string[]) {
  if (step && step.status !== 'open' && run.status === 'running') return conflict('step_closed')
  const before = [...standingFaults(state, run, membersOf(run, step, audience)), ...known]
  const outdated = step && step.epoch !== state.project.epoch ? [step] : []
  const faults = [...outdated.map((holder) => ({ code: 'epoch_changed', holder })), ...(before.length ? before : found)]
  if (faults.length > 0) return denial(faults, outdated)
}

function handOut(
  state: State,
  run: Run,
  step: Step | undefined,
  refs: any[],
  partial: boolean,
  audience?: string[],
): any {
  const found = refs.flatMap((ref) => fetchOne(state, run, membersOf(run, step, audience), ref))
  const faults = found.filter((it) => 'code' in it)
  const items = found.filter((it): it is Item => !('code' in it))
  const refused = refusal(state, run, step, [], partial ? faults.filter(isRetryable) : faults, audience)
  if (refused) return refused
  step?.receipts.push(...items.map((it) => ({ source: it, version: it, match: state.providers[it.provider].match })))
  return { status: 200, items, rejected: linesOf(faults) }
}

export const resolve = (state: State, run: Run, { sources, audience }: any) =>
  handOut(state, run, undefined, sources, true, audience)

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

function notWritable(state: State, name: string, source?: Source): Fault[] {
  const provider = state.providers[name]
  return provider?.writable ? [] : [{ code: provider ? 'provider_unsupported' : 'provider_unknown', source }]
}

export function write(state: State, step: Step, { source, sourceHash }: any) {
  const known = notWritable(state, source.provider, source)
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

function lookAt(state: State, step: Step, sources: Source[]) {
  const seen = sources.map((source) => ({ source, page: state.look(source, step.run.actor) }))
  return {
    seen,
    faults: seen.flatMap(({ source, page }) => (typeof page === 'string' ? [{ code: page, source }] : [])),
  }
}

export function startMutation(state: State, step: Step, request: any) {
  const recorded = [...lineageOf([step])].flatMap(({ receipts }) => receipts.map(({ source }) => source))
  const sources: Source[] = request.sources ?? recorded.filter(({ provider }) => provider === request.provider)
  const known = request.sources
    ? sources.flatMap((it) => notWritable(state, it.provider, it))
    : notWritable(state, request.provider)
  const { seen, faults } = lookAt(state, step, sources)
  const refused = refusal(
    state,
    step.run,
    step,
    known,
    faults.filter(({ code }) => code !== 'source_missing'),
  )
  if (refused) return refused
  const before = seen.map(({ source, page }) => ({ source, page: typeof page === 'string' ? undefined : { ...page } }))
  state.mutations.push({ step, before })
  return { status: 201 }
}

const versionOf = (page?: Page) => page && `${hash(page.text)} ${page.revision ?? hash(page.text)}`

/** The model's provider confirms no right to a page that is missing, so no deletion is linked. */
export function endMutation(state: State, mutation: Mutation) {
  const { step, before } = mutation
  if (step.isErased) return notFound
  if (mutation.changed) return { status: 200, changed: mutation.changed }
  const sources = before.map(({ source }) => source)
  const { seen, faults } = lookAt(state, step, sources)
  const known = sources.flatMap((it) => notWritable(state, it.provider, it))
  const refused = refusal(state, step.run, step, known, faults.filter(isRetryable))
  if (refused) return refused
  const changed = new Set<string>()
  for (const [index, { source, page }] of seen.entries()) {
    const from = before[index].page
    if (typeof page === 'string' || versionOf(from) === versionOf(page)) continue
    step.links.push({
      source,
      from: from ? hash(from.text) : null,
      to: hash(page.text),
      actor: step.run.actor,
      isObserved: true,
    })
    changed.add(keyOf(source))
  }
  mutation.changed = [...changed].sort()
  return { status: 200, changed: mutation.changed }
}
