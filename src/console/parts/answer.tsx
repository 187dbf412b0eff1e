import { isRetryable } from '../../protocol/reasons.js'
import type { Cause } from '../../reports/causes.js'
import type { Answer, Explanation } from '../../reports/explain.js'
import { NAMED_OF_EACH } from '../../reports/marks.js'
import { numberText } from '../../reports/text.js'
import type { Links } from '../links.js'
import { ActorLink, Ago, SourceLink, StepLinks, Text, VERDICT_TONES, Verdict } from './basics.js'

const Causes = ({ causes, decision, links }: Answer & { links: Links }) => (
  <ul>
    {causes.map(({ code, summary, detail, holders, steps = [] }, index) => (
      <li>
        <code>{code}</code> {index > 0 && summary}
        <small>
          <Text value={detail} />
        </small>
        {holders.length > 0 && (
          <small>
            In <StepLinks steps={holders} more={Math.max(0, steps.length - NAMED_OF_EACH)} links={links} />.
          </small>
        )}
      </li>
    ))}
    {decision.reasons.length > causes.length && (
      <li>And {numberText(decision.reasons.length - causes.length)} more, which the API lists.</li>
    )}
  </ul>
)

function OthersHit({ causes, links }: { causes: Cause[]; links: Links }) {
  const ofSources = causes.flatMap(({ source, othersHit, code }) => (source ? { source, othersHit, code } : []))
  if (ofSources.length === 0) {
    return (
      <p class="note">
        The cause is no source. Look for its code in{' '}
        <a href={links.decisions({ show: 'denials' })}>the other denials</a>.
      </p>
    )
  }
  return (
    <ul>
      {ofSources.map(({ source, othersHit, code }) =>
        isRetryable({ code }) ? (
          <li>
            All that needs <a href={`${links.overview()}#providers`}>the provider {source.provider}</a>, while this
            lasts.
          </li>
        ) : (
          <li>
            <SourceLink source={source} links={links} />
            <small>{othersHit?.summary ?? 'Its page lists all that has read it.'}</small>
            {othersHit?.some.map(({ id, actor }) => (
              <small>
                <a href={links.run(id)}>{id}</a> of <ActorLink name={actor} links={links} />
              </small>
            ))}
          </li>
        ),
      )}
    </ul>
  )
}

/** Why, and who else is hit. */
export function AnswerCard({ explanation: { kind, answer }, links }: { explanation: Explanation; links: Links }) {
  if (!answer) return null
  const { decision, request, summary, causes, asides } = answer
  const { id, createdAt } = decision
  const verdict = decision.verdict === 'allow' && decision.dropped ? 'filtered' : decision.verdict
  const Title = kind === 'decision' ? 'h1' : 'h2'
  return (
    <section class={`card answer ${VERDICT_TONES[verdict]}`}>
      <p class="kind">
        <Verdict verdict={verdict} /> <span>{request}</span> {createdAt && <Ago at={createdAt} />}
        {kind !== 'decision' && id && <a href={links.decision(id)}>Open this denial</a>}
      </p>
      <Title>{summary}</Title>
      {verdict === 'would_deny' && <p>The project was in observe mode, so the request went through.</p>}
      {verdict === 'filtered' && (
        <p>A filter denies nothing. Its caller goes on, and should leave those outputs out.</p>
      )}
      {verdict === 'allow' && (
        <p>Nothing to do. An allow speaks of that moment: the next gate reads the sources again.</p>
      )}
      {decision.verdict !== 'allow' && (
        <div class="halves">
          <div>
            <h3>Why</h3>
            <Causes {...answer} links={links} />
          </div>
          <div>
            <h3>Who else is hit</h3>
            <OthersHit causes={causes} links={links} />
          </div>
        </div>
      )}
      {asides.length > 0 && (
        <>
          <h3>{verdict === 'filtered' ? 'What it found' : 'What did not deny'}</h3>
          <ul>
            {asides.map((sentence) => (
              <li>{sentence}</li>
            ))}
          </ul>
        </>
      )}
    </section>
  )
}
