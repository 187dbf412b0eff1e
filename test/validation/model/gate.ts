// The contract's gate, as naively as it can be put.
import { hasCaughtUp, levelOf, passageHolds, reachedFrom, rereads } from './changes.js'
import { hash, itemOf, keyOf, lineageOf, type Receipt, type Run, type Source, type State, type Step } from './state.js'

export interface Fault {
  code: string
  source?: Source
  holder?: Step
  /** The member of the audience whom it concerns. */
  actor?: string
  /** The id in a use that names no step. */
  unknown?: string
  /** It is about which version stands, so a later one can take its place. */
  isOfVersion?: boolean
}

export interface Question {
  run: Run
  uses: any
  consumer?: string
  /** The open step that the gate is for. */
  step?: Step
  /** A repeated start of `step`, in which a name never means that step. */
  isRepeat?: boolean
  manifest?: Receipt[]
  /** The other steps that a filter covers, whose links count too. */
  beside?: Step[]
  onChange?: string
  audience?: string[]
  /** The step of a filter, when one of its uses is judged. */
  within?: Step
}

const retryable = ['provider_unavailable', 'provider_invalid']
const standing = ['project_archived', 'actor_revoked', 'run_ended', 'run_halted']
const beyondRedo = ['provider_unknown', 'provider_unsupported']
const neverSoftened = [...standing, 'source_revoked', 'output_halted']

export const isRetryable = ({ code }: Fault) => retryable.includes(code)

export function verdictOf({ project }: State, faults: Fault[]) {
  if (faults.length === 0) return 'allow'
  const isEnforced = faults.some(({ code }) => [...neverSoftened, ...project.enforce].includes(code))
  return project.mode === 'enforce' || isEnforced ? 'deny' : 'would_deny'
}

/** Those of the request and of its step, besides the run's actor. */
export const membersOf = (run: Run, step?: Step, audience: string[] = []) =>
  [...new Set([...(step?.audience ?? []), ...audience])].filter((member) => member !== run.actor)

export function standingFaults(state: State, run: Run, members: string[] = []): Fault[] {
  const barred = members.filter((it) => it === '?' || state.revocations.some(({ actor }) => actor === it))
  const codes = [
    state.project.status === 'archived' && 'project_archived',
    state.revocations.some(({ actor }) => actor === run.actor) && 'actor_revoked',
    run.status !== 'running' && `run_${run.status}`,
  ]
  return [
    ...codes.flatMap((code) => (code ? [{ code }] : [])),
    ...barred.map((actor) => ({ code: 'actor_revoked', actor })),
  ]
}

/** Nothing excuses these. A fault that is not one of rights, and that the actor has too, is told once. */
export function faultsOfMembers(state: State, run: Run, members: string[], source: Source): Fault[] {
  return members.flatMap((actor) => {
    const code = state.look(source, actor)
    const isOwn =
      ['source_forbidden', 'source_missing'].includes(code as string) || code !== state.look(source, run.actor)
    return typeof code === 'string' && isOwn ? [{ code, source, actor }] : []
  })
}

/** The steps that `uses` names, and what is wrong with using them. */
export function resolveUses(state: State, { run, uses, consumer, step: own, isRepeat }: Question) {
  const live = state.stepsOf(run).filter((step) => step.status !== 'discarded' && !(isRepeat && step === own))
  const faults: Fault[] = []
  if (uses === 'all') {
    const used = live.filter((step) => step !== own)
    for (const holder of used) {
      if (consumer === 'resume' && holder.status === 'open') faults.push({ code: 'output_unbound', holder })
    }
    return { used, faults }
  }
  const used: Step[] = []
  for (const use of uses) {
    const holder = use.step ? state.step(use.step) : live.findLast(({ name }) => name === use.name)
    if (!holder) {
      faults.push({ code: 'provenance_unknown', unknown: use.step })
      continue
    }
    used.push(holder)
    const rivals = use.name ? live.filter((other) => other.name === use.name && holder.overlaps.has(other)) : []
    if (rivals.length > 0) faults.push(...[holder, ...rivals].map((holder) => ({ code: 'output_ambiguous', holder })))
    if (['open', 'failed'].includes(holder.status) && !use.unfinished) faults.push({ code: 'output_unbound', holder })
    if (holder.output && use.outputSha256 && use.outputSha256 !== holder.output) {
      faults.push({ code: 'output_mismatch', holder })
    }
  }
  return { used, faults }
}

function storedFaults(state: State, holder: Step): Fault[] {
  const codes = [
    holder.status === 'discarded' && 'output_discarded',
    holder.status === 'unbound' && 'attempt_unsettled',
    holder.run.status === 'halted' && 'output_halted',
    holder.epoch !== state.project.epoch && 'epoch_changed',
    [...holder.parents].some((parent) => parent.isErased) && 'provenance_unknown',
    ...holder.stains,
  ]
  return codes.flatMap((code) => (code ? [{ code, holder }] : []))
}

/** Where one link or more lead from this hash. */
function reachable(from: string, links: Step['links']) {
  const found = new Set(links.filter((link) => link.from === from).map(({ to }) => to))
  for (const hash of found) for (const link of links) if (link.from === hash) found.add(link.to)
  return found
}

function recheck(state: State, actor: string, receipt: Receipt, covered: Step[]) {
  const { source, version } = receipt
  const page = state.look(source, actor)
  // The model's provider confirms no right to a page that is missing, so only the actor's own deletion can excuse that.
  const counts = (link) => page !== 'source_missing' || link.to !== null || link.actor === actor
  const links = covered
    .flatMap((step) => step.links)
    .filter((link) => keyOf(link.source) === keyOf(source) && counts(link))
  const leadsTo = (hash: string | null) => version && reachable(version.sourceHash, links).has(hash)
  const level = levelOf(state, receipt)
  const isOwnDeletion = level === 'access' ? links.some(({ from, to }) => from !== null && to === null) : leadsTo(null)
  if (page === 'source_missing' && isOwnDeletion) return
  if (typeof page === 'string') return { code: page, isOfVersion: page === 'source_missing' }
  if (!version || level === 'access') return
  const now = itemOf(source, page, version.range)
  const isSameText = now.sourceHash === version.sourceHash
  if (isSameText && now.inputSha256 !== version.inputSha256) return { code: 'source_changed' }
  const holds =
    level === 'exact' ? isSameText && now.revision === version.revision : isSameText || passageHolds(receipt, page.text)
  if (holds && !isSameText) state.excuses.add('passage')
  if (!holds && leadsTo(now.sourceHash) && links.every((link) => link.isObserved)) state.excuses.add('mutation')
  if (!holds && !leadsTo(now.sourceHash)) return { code: 'source_changed', isOfVersion: true }
}

/** Sorts the faults into those that deny and those that a rereading step is told of. The rest lie behind a catching up. */
function afterRereading(state: State, question: Question, roots: Step[], faults: Fault[]) {
  const { run, step, manifest, within = step } = question
  if (membersOf(run, within, question.audience).length > 0) return { faults, notices: [] }
  const isActors = (it?: Step) => it?.run.actor === run.actor
  const mayBeReplaced = ({ isOfVersion, holder }: Fault) => isOfVersion && isActors(holder)
  if (question.onChange === 'reread') {
    const notices = faults.filter((it) => mayBeReplaced(it) && it.code === 'source_changed' && it.holder !== step)
    return { faults: faults.filter((it) => !notices.includes(it)), notices }
  }
  function isReached(fault: Fault) {
    if (!mayBeReplaced(fault)) return true
    const page = state.look(fault.source!, run.actor)
    const current = typeof page === 'string' ? null : hash(page.text)
    const stopsAt = (it: Step) =>
      isActors(it) &&
      (!rereads(within) || it === within) &&
      hasCaughtUp(state, it, fault.source!, current, it === step ? manifest : undefined)
    return reachedFrom(roots, stopsAt).has(fault.holder!)
  }
  const isDeletion = (fault: Fault) =>
    faults.some((it) => it.code === 'source_missing' && keyOf(it.source!) === keyOf(fault.source!) && isReached(it))
  return { faults: faults.filter((it) => isReached(it) || isDeletion(it)), notices: [] }
}

export function repair({ run, step }: Question, used: Step[], faults: Fault[]) {
  const covered = lineageOf(step ? [...used, step] : used)
  const descends = (it: Step, from: (Step | undefined)[]) => [...lineageOf([it])].some((other) => from.includes(other))
  const final = faults.filter((fault) => !isRetryable(fault))
  const helped = final.filter(({ code }) => !beyondRedo.includes(code)).map(({ holder }) => holder)
  const candidates = [...new Set([...covered, ...helped])].filter((it) => it !== undefined)
  const redo = helped.length > 0 ? candidates.filter((it) => it.run === run && descends(it, [...helped, step])) : []
  const direct = new Set([...used, ...redo.flatMap((it) => [...it.parents])])
  const holders = final.map(({ holder }) => holder)
  return { redo, drop: [...direct].filter((it) => it.run !== run && !it.isErased && descends(it, holders)) }
}

export function judge(state: State, question: Question) {
  const { run, step, manifest = [], beside = [] } = question
  const { used, faults: useFaults } = resolveUses(state, question)
  const roots = step ? [...used, step] : used
  const covered = [...lineageOf(roots)]
  const all = [...useFaults]
  const members = membersOf(run, step ?? question.within, question.audience)
  for (const holder of covered) {
    all.push(...storedFaults(state, holder))
    for (const receipt of holder === step ? [...holder.receipts, ...manifest] : holder.receipts) {
      const fault = recheck(state, run.actor, receipt, [...covered, ...lineageOf(beside)])
      if (fault) all.push({ ...fault, source: receipt.source, holder })
      for (const it of faultsOfMembers(state, run, members, receipt.source)) all.push({ ...it, holder })
    }
  }
  const { faults, notices } = afterRereading(state, question, roots, all)
  if (faults.length + notices.length < all.length) state.excuses.add('reread')
  return { used, useFaults, faults, notices, ...repair(question, used, faults) }
}
