import { isRetryable } from '../../protocol/reasons.js'
import { reachText } from '../../reports/dependents.js'
import type { Answer, Cause, Explanation } from '../../reports/explain.js'
import { count, numberText } from '../../reports/text.js'
import type { Links } from '../links.js'
import { Ago, SourceLink, VERDICT_TONES, Verdict } from './basics.js'

const Causes = ({ causes, decision }: Answer) => (
  <ul>
    {causes.map(({ code, summary, detail }, index) => (
      <li>
        <code>{code}</code> {index > 0 && summary}
        <small>{detail}</small>
      </li>
    ))}
    {decision.reasons.length > causes.length && (
      <li>And {numberText(decision.reasons.length - causes.length)} more, which the API lists.</li>
    )}
  </ul>
)

function OthersHit({ causes, links }: { causes: Cause[]; links: Links }) {
  const ofSources = causes.flatMap(({ source, reach, code }) => (source ? { source, reach, code } : []))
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
      {ofSources.map(({ source, reach, code }) =>
        isRetryable({ code }) ? (
          <li>
            All that needs <a href={`${links.overview()}#providers`}>the provider {source.provider}</a>, while this
            lasts.
          </li>
        ) : (
          <li>
            <SourceLink source={source} links={links} />
            {reach && <small>In the lineage of {reachText(reach)}.</small>}
          </li>
        ),
      )}
    </ul>
  )
}

/** Why, who else, and what to do. */
export function AnswerCard({ explanation: { kind, answer, next }, links }: { explanation: Explanation; links: Links }) {
  if (!answer) return null
  const { decision, request, summary, causes, asides, allowedSince } = answer
  const { id, verdict, createdAt } = decision
  const Title = kind === 'decision' ? 'h1' : 'h2'
  return (
    <section class={`card answer ${VERDICT_TONES[verdict]}`}>
      <p class="kind">
        <Verdict verdict={verdict} /> <span>{request}</span> {createdAt && <Ago at={createdAt} />}
        {kind !== 'decision' && id && <a href={links.decision(id)}>Open the latest denial</a>}
      </p>
      <Title>{summary}</Title>
      {verdict === 'would_deny' && <p>The project was in observe mode, so the request went through.</p>}
      {allowedSince ? <p>The run has passed {count(allowedSince, 'gate')} since.</p> : null}
      {verdict === 'allow' ? (
        <p>Nothing to do. An allow speaks of that moment: the next gate reads the sources again.</p>
      ) : (
        <div class="three">
          <div>
            <h3>Why</h3>
            <Causes {...answer} />
          </div>
          <div>
            <h3>Who else is hit</h3>
            <OthersHit causes={causes} links={links} />
          </div>
          <div>
            <h3>What to do</h3>
            <ol>
              {next.map((sentence) => (
                <li>{sentence}</li>
              ))}
            </ol>
          </div>
        </div>
      )}
      {asides.length > 0 && (
        <>
          <h3>What did not deny</h3>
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
