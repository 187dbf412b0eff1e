// The one state of a run, a step or a denial today, with the advice that follows from it. Pure.
import { isRetryable } from '../../protocol/reasons.js'
import type { Reason } from '../../protocol/types.js'
import type { RunState } from '../../store/queries/run-state.js'
import { count, numberText } from '../text.js'
import { LATER, remedyFor, wordsFor } from '../words.js'
import type { FollowUp } from './follow-up.js'
import type { Finding } from './history.js'

const MAX_LISTED = 8

export interface NamedStep {
  id: string
  /** Its name, and its number in its run where another step has that name. */
  label: string
}

/** A sentence, which may end in a list of steps. */
export interface Advice {
  text: string
  steps?: NamedStep[]
  /** How many steps the list leaves out. */
  more?: number
}

export interface State {
  name: FollowUp['outcome'] | 'blocked' | 'replaced' | 'clear'
  summary: string
  /** In order. */
  advice: Advice[]
  /** The decision that found the fault, which may be a filter's, or another run's. */
  foundBy?: { id: string; createdAt: string } | undefined
  /** A bound kept some of the run's decisions or steps from being looked at. */
  isPartial: boolean
}

export interface Situation {
  run: RunState
  finding: Finding | undefined
  /** From blocks.ts. */
  block: Reason | undefined
  name(ids: string[]): NamedStep[]
}

type Told = Omit<State, 'isPartial'>

export const STATE_WORDS: Record<State['name'], string> = {
  stale: 'Stale',
  discarded: 'Discarded',
  denied: 'Not resolved',
  outage: 'Not checked',
  blocked: 'Blocked',
  lifted: 'Cause removed',
  passed: 'Passed since',
  repaired: 'Repaired',
  replaced: 'Replaced',
  clear: 'Not denied',
}

/** Whether a denial in this state still asks for something to be done. */
export const isOpen = ({ name }: Pick<State, 'name'>): boolean =>
  ['stale', 'discarded', 'denied', 'outage'].includes(name)

export function adviceText({ text, steps, more }: Advice): string {
  if (!steps) return text
  return `${text} ${steps.map(({ label }) => label).join(', ')}${more ? `, and ${numberText(more)} more` : ''}.`
}

const sentences = (...texts: string[]): Advice[] => [...new Set(texts)].map((text) => ({ text }))

const idsOf = (redo: FollowUp['toRun']): string[] => redo.map(({ step }) => step)

const listing = ({ name }: Situation, text: string, ids: string[]): Advice[] =>
  ids.length === 0 ? [] : [{ text, steps: name(ids.slice(0, MAX_LISTED)), more: Math.max(0, ids.length - MAX_LISTED) }]

/** An outage comes first, since no step can run again while it lasts. */
function repairPlan(situation: Situation, { reasons, toDiscard, toRun, decision }: Finding): Advice[] {
  const finals = reasons.filter((reason) => !isRetryable(reason))
  // To run the steps again is all the cure that a change needs.
  const isCured = ({ code, actor }: Reason) =>
    code === 'source_changed' && !actor && toDiscard.length + toRun.length > 0
  const inOrder = (many: number) => (many === 1 ? 'it again:' : 'them again, in this order:')
  const discard = `Discard ${count(toDiscard.length, 'step')} and run ${inOrder(toDiscard.length)}`
  const run = `Run ${count(toRun.length, 'discarded step')} again${toRun.length > 1 ? ', in this order' : ''}:`
  return [
    ...sentences(...[...reasons.filter(isRetryable), ...finals.filter((each) => !isCured(each))].map(remedyFor)),
    ...listing(situation, 'Leave out what comes from other runs:', decision.drop),
    ...listing(situation, run, idsOf(toRun)),
    ...listing(situation, discard, idsOf(toDiscard)),
  ]
}

function staleSummary({ run }: Situation, { toDiscard, reasons }: Finding): string {
  const [first] = reasons
  if (run.step && first?.actor !== undefined) return "Its output can't be shown to that audience."
  if (run.step && first) return `Its output can't be used. ${wordsFor(first, run.actor).summary}`
  if (toDiscard.length === 0) return "An output of another run can't be used."
  return `${count(toDiscard.length, 'step')} can't be used, and ${toDiscard.length === 1 ? 'is' : 'are'} not discarded yet.`
}

function ofFinding(situation: Situation, finding: Finding): Told {
  const { outcome: name, reasons, toDiscard, hasRequestPassed, decision } = finding
  const isWaiting = decision.verdict === 'deny' && !hasRequestPassed
  const again = (text: string) => sentences(...(isWaiting ? [text] : []))
  const told = (summary: string, advice: Advice[]) => ({ name, summary, advice })
  switch (name) {
    case 'stale':
      return told(staleSummary(situation, finding), repairPlan(situation, finding))
    case 'discarded':
      return told('The stale steps are discarded, and not all have run again.', repairPlan(situation, finding))
    case 'denied':
      return told('No such request has passed since.', repairPlan(situation, finding))
    case 'outage':
      return told('The last check could not be made. That says nothing against the steps.', [
        ...sentences(...reasons.filter(isRetryable).map(remedyFor)),
        ...sentences(...(decision.verdict === 'deny' ? [LATER] : [])),
      ])
    case 'lifted':
      return told('What caused the denial no longer holds.', again('Send the request again: nothing has to be redone.'))
    case 'passed':
      return told('The run has got past the denial, with nothing redone.', [])
    case 'repaired':
      if (toDiscard.length > 0)
        return told(
          'The stale steps have run again, and the request has passed.',
          listing(situation, 'Discard the old steps, which a gate over "all" still covers:', idsOf(toDiscard)),
        )
      return hasRequestPassed
        ? told('The stale steps are discarded, and the request has passed since.', [])
        : told(
            'The stale steps are discarded, and have run again.',
            again('Send the request again, with the new outputs.'),
          )
  }
}

function ofDiscardedStep(situation: Situation, id: string): Told {
  const replacement = situation.finding?.replacements.get(id)
  if (replacement !== undefined) {
    const advice = listing(situation, 'Use the step that ran in its place:', [replacement])
    return { name: 'replaced', summary: 'It was discarded, and has run again.', advice }
  }
  const advice = sentences('If its output is still needed, and no later step has made it anew, run it again.')
  return { name: 'discarded', summary: 'It was discarded, so no gate lets it be used.', advice }
}

/** A step that stopped nothing in its run, or that has run again already, needs no repair of the run. */
function adviceForStaleStep(
  situation: Situation,
  id: string,
  { decision, replacements }: Finding,
): Advice[] | undefined {
  const replacement = replacements.get(id)
  if (decision.verdict === 'allow') return sentences('Leave its output out, or make it anew if it is still needed.')
  if (replacement === undefined) return undefined
  return listing(situation, 'Discard it. A step of its name has run since:', [replacement])
}

export function stateOf(situation: Situation): Told {
  const { run, finding, block } = situation
  if (run.step?.status === 'discarded') return ofDiscardedStep(situation, run.step.id)
  if (block)
    return { name: 'blocked', summary: wordsFor(block, run.actor).summary, advice: sentences(remedyFor(block)) }
  if (!finding)
    return { name: 'clear', summary: 'No denial concerns it. The next gate reads its sources again.', advice: [] }
  const told = ofFinding(situation, finding)
  const ofStep = run.step && told.name === 'stale' && adviceForStaleStep(situation, run.step.id, finding)
  if (ofStep) return { ...told, advice: ofStep }
  if (run.status === 'ended') {
    const anew = 'The run has ended. If its work is still needed, do it in a new run'
    const without = listing(situation, `${anew}, without:`, idsOf(finding.toDiscard))
    return { ...told, advice: !isOpen(told) ? [] : without.length > 0 ? without : sentences(`${anew}.`) }
  }
  return told
}
