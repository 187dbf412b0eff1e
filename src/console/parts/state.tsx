import type { Explanation } from '../../reports/explain.js'
import { SEARCHED_DECISIONS } from '../../reports/state/past-decisions.js'
import { type Advice, isOpen, STATE_WORDS, type State } from '../../reports/state/state.js'
import { numberText } from '../../reports/text.js'
import type { Links } from '../links.js'
import { Ago, Badge, StepLinks, type Tone } from './basics.js'

const TONES: Record<State['name'], Tone> = {
  stale: 'bad',
  denied: 'bad',
  blocked: 'bad',
  discarded: 'warn',
  outage: 'warn',
  lifted: 'info',
  replaced: 'info',
  passed: 'good',
  repaired: 'good',
  clear: 'plain',
}

const AdviceLine = ({ advice: { text, steps, more }, links }: { advice: Advice; links: Links }) => (
  <li>
    {text}
    {steps && (
      <>
        {' '}
        <StepLinks steps={steps} more={more} links={links} />.
      </>
    )}
  </li>
)

/** On the page of a run or a step, a denial that is over is only linked to, and its path is not marked. */
export function withoutPastDenial(explanation: Explanation): Explanation {
  const { state, lineage } = explanation
  if (state && isOpen(state)) return explanation
  const steps = lineage.steps.map((step) => {
    const sources = step.sources.map(({ provider, id }) => ({ provider, id }))
    return { ...step, sources, faults: [], isOnPath: false, repair: undefined }
  })
  return { ...explanation, answer: undefined, lineage: { steps, isPartial: lineage.isPartial } }
}

/** How things stand today, and the one thing to do about it. */
export function StateCard({ explanation, links }: { explanation: Explanation; links: Links }) {
  const { kind, state, next } = explanation
  const advice = state?.advice ?? next.map((text) => ({ text }))
  if (!state && advice.length === 0) return null
  const { id, createdAt } = state?.foundBy ?? {}
  const isLinked = kind !== 'decision' && !withoutPastDenial(explanation).answer
  return (
    <section class={`card state ${TONES[state?.name ?? 'denied']}`} aria-label="Today">
      {state && (
        <p class="today">
          {kind === 'decision' && <span class="kind">Today</span>}
          <Badge tone={TONES[state.name]}>{STATE_WORDS[state.name]}</Badge> <strong>{state.summary}</strong>
        </p>
      )}
      {advice.length > 0 && (
        <>
          <h2>What to do</h2>
          <ol class={advice.length === 1 ? 'single' : undefined}>
            {advice.map((each) => (
              <AdviceLine advice={each} links={links} />
            ))}
          </ol>
        </>
      )}
      {isLinked && id && createdAt && (
        <p class="note">
          <a href={links.decision(id)}>Open the decision that found a fault</a> <Ago at={createdAt} />.
        </p>
      )}
      {state?.isPartial && (
        <p class="note">
          The run is long. This rests on a part of its steps, and on at most its newest {numberText(SEARCHED_DECISIONS)}{' '}
          decisions.
        </p>
      )}
    </section>
  )
}
