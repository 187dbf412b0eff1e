import { z } from 'zod'
import { newestDecisions } from '../../reports/lists.js'
import { type Overview, overview } from '../../reports/overview.js'
import { count, numberText, percentText } from '../../reports/text.js'
import { VERDICT_WORDS } from '../../reports/words.js'
import { Meters, VerdictChart } from '../drawing/charts.js'
import type { Links } from '../links.js'
import { type PageHandler, queryOf } from '../page.js'
import { Card, Choices, Empty, Heading, SourceLink, spanText, VERDICT_TONES } from '../parts/basics.js'
import { DecisionTable } from '../parts/decision-table.js'
import { Providers } from '../parts/providers.js'

const WINDOWS = ['1000', '10000', '50000'] as const
const LATEST_DENIALS = 5

function Totals({ verdicts, total, isObserving }: Overview & { isObserving: boolean }) {
  const shown = (['would_deny', 'filtered'] as const).filter((verdict) => isObserving || verdicts[verdict] > 0)
  return (
    <dl class="totals">
      {(['allow', 'deny', ...shown] as const).map((verdict) => (
        <div class={VERDICT_TONES[verdict]}>
          <dt>{VERDICT_WORDS[verdict]}</dt>
          <dd>
            {numberText(verdicts[verdict])} <small>{percentText(verdicts[verdict], total)}</small>
          </dd>
        </div>
      ))}
    </dl>
  )
}

function Latency({ latencyMs, deadlineMs }: Overview & { deadlineMs: number }) {
  const { median, p95, p99, slowest } = latencyMs
  const rows = Object.entries({ Median: median, '95th percentile': p95, '99th percentile': p99, Slowest: slowest })
  return (
    <Card title="Latency" note={`Against the deadline of ${numberText(deadlineMs)} ms`}>
      <Meters
        rows={rows.map(([label, ms]) => ({
          label,
          figure: `${numberText(ms)} ms`,
          share: ms / deadlineMs,
          tone: ms >= deadlineMs ? 'bad' : ms >= deadlineMs / 2 ? 'warn' : 'info',
        }))}
      />
    </Card>
  )
}

function Commonest({ reasons, sources, tallied, total, verdicts, links }: Overview & { links: Links }) {
  const denials = total - verdicts.allow
  const note = `In ${tallied < denials ? 'the newest ' : ''}${count(tallied, 'decision')} that found a fault`
  const meter = (times: number) => ({ figure: numberText(times), share: times / tallied, tone: 'bad' as const })
  return (
    <div class="columns">
      <Card title="Commonest reasons" note={note}>
        <Meters rows={reasons.map(([code, times]) => ({ label: <code>{code}</code>, ...meter(times) }))} />
      </Card>
      <Card title="Sources most at fault" note={note}>
        {sources.length === 0 && <p class="note">None of these decisions blames a source.</p>}
        <Meters
          rows={sources.map(([source, times]) => ({
            label: <SourceLink source={source} links={links} />,
            ...meter(times),
          }))}
        />
      </Card>
    </div>
  )
}

const ObserveNotice = ({ verdicts, total, links }: Overview & { links: Links }) => (
  <p class="notice">
    <strong>Observe mode.</strong>{' '}
    {total > 0 &&
      `Enforcing would have denied ${numberText(verdicts.would_deny)} more of these ${count(total, 'request')}. `}
    {verdicts.filtered > 0 &&
      `${count(verdicts.filtered, 'filter')} found stale outputs. Callers drop those even now, unless they set onlyEnforced. `}
    One edit can cause many of these, so <a href={links.incidents()}>see the incidents</a> before you enforce.
  </p>
)

export const overviewPage: PageHandler = async ({ context, health, http, links, principal, project }) => {
  const { last } = queryOf(http, { last: z.enum(WINDOWS, `must be ${WINDOWS.join(', ')}`).default(WINDOWS[1]) })
  const summed = await overview(context, Number(last))
  const { total, hasOlder, tallied, outages } = summed
  const denials = await newestDecisions(context, { limit: LATEST_DENIALS, onlyDenials: true })
  const isObserving = project.mode === 'observe'
  const scope = hasOlder ? `The newest ${count(total, 'decision')}; older ones are not counted` : 'All decisions so far'
  const body = (
    <>
      <Heading title="Overview" kind={total > 0 && scope}>
        {(hasOlder || total > Number(WINDOWS[0])) && (
          <Choices
            label="How many decisions"
            choices={WINDOWS.map((size) => [numberText(Number(size)), links.overview({ last: size }), size === last])}
          />
        )}
      </Heading>
      {isObserving && <ObserveNotice {...summed} links={links} />}
      {total === 0 ? (
        <Card>
          <Empty title="No decisions yet">
            Make a key with <code>source-recheck keys create --role engine</code>, connect your engine, and run a step.
            To see this page with data first, run <code>source-recheck demo --keep</code>.
          </Empty>
        </Card>
      ) : (
        <>
          <div class="columns uneven">
            <Card title="Verdicts" note={`Each bar is ${spanText(summed.barMs)}`}>
              <Totals {...summed} isObserving={isObserving} />
              <VerdictChart {...summed} />
            </Card>
            <Latency {...summed} deadlineMs={context.deadlineMs} />
          </div>
          <Card
            title={isObserving ? 'Latest denials, and what would have been denied' : 'Latest denials'}
            note={<a href={links.decisions({ show: 'denials' })}>All denials</a>}
          >
            {denials.entries.length > 0 ? (
              <DecisionTable lines={denials.entries} links={links} />
            ) : (
              <Empty title="Nothing has been denied">
                To try it, edit a source that a step has read, then use that step.
              </Empty>
            )}
          </Card>
          {tallied > 0 && <Commonest {...summed} links={links} />}
        </>
      )}
      <Providers context={context} health={health} principal={principal} outages={outages} />
    </>
  )
  return { title: 'Overview', section: 'overview', body }
}
