// Rule 7: a gate that was about to allow waits for its provider, and the world moves on meanwhile.
import type { Choices } from './choices.js'
import { judge, membersOf, standingFaults } from './gate.js'
import type { Script } from './script.js'
import { lineageOf, type Step } from './state.js'

const withdrawals = ['source_revoked', 'epoch_changed', 'output_halted', 'output_discarded', 'provenance_unknown']

function grow(script: Script, choose: Choices, step: Step) {
  if (choose.oneIn(2)) script.inStep(step, 'read', { sources: [choose.source()] })
  else script.inRun(step.run, 'gate', { step: step.id, uses: choose.list(step.run) })
}

/** Mostly aimed at the newest part of the lineage. */
function withdraw(script: Script, choose: Choices, covered: Step[]) {
  const step = choose.oneIn(4) ? choose.pick(script.state.steps) : choose.pick(covered.slice(-2))
  const { provider, id } = step.receipts.at(-1)?.source ?? choose.source()
  const revoke = () => script.revoke({ source: { provider, id } })
  const discard = () => script.inRun(step.run, 'discard', { steps: [step.id] })
  choose.pick([
    ...[revoke, revoke, revoke, discard, discard],
    () => script.inRun(step.run, 'halt'),
    () => script.inRun(step.run, 'end'),
    () => script.revoke({ actor: step.run.actor }),
    () => script.erase(step.run.actor),
    () => script.revoke({ actor: 'carol' }),
    () => script.erase('carol'),
    () => script.newEpoch(),
  ])()
}

/** The gate adds nothing to any step, so the history goes on alike whichever way it is decided. */
export function race(script: Script, choose: Choices) {
  const { state } = script
  const step = choose.oneIn(2) ? choose.open() : undefined
  const run = step?.run ?? choose.run()
  if (!run || (step && step.status !== 'open') || state.project.mode !== 'enforce') return
  const uses = step ? [] : choose.oneIn(2) ? 'all' : choose.list(run)
  const { audience } = choose.audience()
  const standing = () => standingFaults(state, run, membersOf(run, step, audience))
  const { used, faults } = judge(state, { run, step, uses, audience })
  const roots = step ? [step] : used
  const covered = () => [...lineageOf(roots)]
  if (faults.length + standing().length > 0 || !covered().some((it) => it.receipts.length > 0)) return

  script.lines.push({ hold: { path: `/runs/${run.id}/gate`, body: { uses, step: step?.id, audience } } })
  const open = choose.pick(covered().filter(({ status }) => status === 'open'))
  if (open) grow(script, choose, open)
  const revocations = state.revocations.length
  withdraw(script, choose, covered())
  const isWithdrawn = (it: Step) =>
    it.isErased || judge(state, { run, step: it, uses: [] }).faults.some(({ code }) => withdrawals.includes(code))
  const isForbidden = !state.runs.includes(run) || standing().length > 0 || roots.some(isWithdrawn)
  script.lines.push({ release: isForbidden ? 'refused' : 'allowed' })
  if (state.revocations.length > revocations) script.lift(revocations)
}
