import { z } from 'zod'
import { type Incident, type IncidentReport, type IncidentSum, incidentsQuerySchema } from '../../protocol/incidents.js'
import type { ReasonCode } from '../../protocol/reasons.js'
import { projectSchema } from '../../protocol/shapes.js'
import { incidentReport } from '../../reports/incidents/report.js'
import { incidentText, requestsText, totalText } from '../../reports/incidents/words.js'
import { numberText } from '../../reports/text.js'
import { putProject, setEnforced } from '../../runmgr/admin/projects.js'
import { type Links, pageOrNone } from '../links.js'
import { logAction, PAGE_SIZE, type PageHandler, queryOf } from '../page.js'
import { Ago, Card, Choices, Empty, Heading, More, Table, Text, Time } from '../parts/basics.js'
import { ModeForm, ReasonMode } from '../parts/enforcing.js'

const DAYS = ['1', '7', '30'] as const
const MAX_DECISIONS = 5000
/** These can be enforced before their first incident. */
const ALWAYS_LISTED: ReasonCode[] = ['source_forbidden', 'source_missing', 'source_changed']
const SUM_COLUMNS = ['Incidents', 'Outputs', 'Runs', 'People', 'Requests']

const { reason, provider, until } = incidentsQuerySchema.shape

const sumCells = (sum: IncidentSum | undefined) => [
  ...[sum?.incidents, sum?.outputs.count, sum?.runs.count, sum?.actors.count].map((number = 0) => numberText(number)),
  (sum && requestsText(sum)) || 'none',
]

/** No value holds a character that a shell would act on. */
const commandFor = (options: Record<string, string | undefined>) =>
  Object.entries({ ...options, 'max-decisions': '100000' }).reduce(
    (command, [name, value]) => (value === undefined ? command : `${command} --${name} ${value}`),
    'source-recheck incidents',
  )

function Named({ count, newest, href }: Incident['runs'] & { href(name: string): string }) {
  if (count === 0) return <>0</>
  return (
    <details class="confirm">
      <summary>{numberText(count)}</summary>
      {newest.map((name) => (
        <a href={href(name)}>
          <Text value={name} />
        </a>
      ))}
      {count > newest.length && <small>and {numberText(count - newest.length)} more</small>}
    </details>
  )
}

const IncidentList = ({ incidents, total, links }: IncidentReport & { links: Links }) => (
  <Card title="Incidents" note={total.incidents > PAGE_SIZE && `The ${PAGE_SIZE} that hit the most outputs`}>
    {incidents.length === 0 ? (
      <Empty title="No incidents in this period">
        An incident is one edit, one lost right or one provider's outage that a gate or a filter met.
      </Empty>
    ) : (
      <Table
        columns={['Incident', 'Outputs', 'Runs', 'People', 'Requests', 'Last seen']}
        rows={incidents.slice(0, PAGE_SIZE).map((incident) => [
          <>
            <a href={links.decision(incident.decision)}>{incidentText(incident)}</a>
            <small>
              <code>{incident.reason}</code>
              {incident.version && ` · read as ${incident.version.slice(0, 12)}`}
            </small>
          </>,
          <Named {...incident.outputs} href={links.step} />,
          <Named {...incident.runs} href={links.run} />,
          <Named {...incident.actors} href={links.actor} />,
          requestsText(incident),
          <Ago at={incident.lastAt} />,
        ])}
      />
    )}
  </Card>
)

export const incidentsPage: PageHandler = async ({ context, http, links, principal, project }) => {
  const query = queryOf(http, {
    days: z.enum(DAYS, `must be ${DAYS.join(', ')}`).default('7'),
    reason,
    provider,
    until,
  })
  const { days, ...wanted } = query
  const sinceMs = (query.until ? Date.parse(query.until) : Date.now()) - Number(days) * 86_400_000
  const since = new Date(sinceMs).toISOString()
  const report = await incidentReport(context, { ...wanted, since, maxDecisions: MAX_DECISIONS })
  const mode = { project, links, back: principal.role === 'admin' && links.incidents(query) }
  const found = new Map(report.byReason.map((sum) => [sum.reason, sum]))
  const only = [query.reason, query.provider].filter(Boolean).join(' at ')
  const reasons = new Set([...found.keys(), ...(only ? [] : [...ALWAYS_LISTED, ...(project.enforce ?? [])])])
  const body = (
    <>
      <Heading
        title="Incidents"
        kind={
          <>
            From <Time at={report.since} /> to <Time at={report.until} />
          </>
        }
      >
        <Choices
          label="Period"
          choices={DAYS.map((each) => [
            each === '1' ? '24 hours' : `${each} days`,
            links.incidents({ ...query, until: undefined, days: each }),
            each === days,
          ])}
        />
      </Heading>
      <p class="lead">
        {totalText(report)}{' '}
        {only && (
          <>
            Only {only} is counted. <a href={links.incidents({ days })}>Count all</a>
          </>
        )}
      </p>
      {!report.complete && (
        <p class="notice">
          The period holds more than this page reads, so it is cut short.{' '}
          <code>{commandFor({ project: project.id, since, ...wanted })}</code> reads more.
        </p>
      )}
      <Card title="By reason" note={project.mode === 'observe' && 'An observed reason is recorded, and denies no gate'}>
        <Table
          columns={['Reason', ...SUM_COLUMNS, 'Mode']}
          rows={[...reasons].map((code) => [
            <a href={links.incidents({ ...query, reason: code })}>
              <code>{code}</code>
            </a>,
            ...sumCells(found.get(code)),
            <ReasonMode reason={code} {...mode} />,
          ])}
        />
      </Card>
      <IncidentList {...report} links={links} />
      {report.byProvider.length > 0 && (
        <Card title="By provider">
          <Table
            columns={['Provider', ...SUM_COLUMNS]}
            rows={report.byProvider
              .slice(0, PAGE_SIZE)
              .map((sum) => [
                <a href={links.incidents({ ...query, provider: sum.provider })}>{sum.provider}</a>,
                ...sumCells(sum),
              ])}
          />
        </Card>
      )}
      <More href={!report.complete && links.incidents({ ...query, until: report.since })}>Earlier</More>
      <ModeForm {...mode} />
    </>
  )
  return { title: 'Incidents', section: 'incidents', body }
}

/** Sets the mode of one reason, or without one that of the project. */
export const enforce: PageHandler = async (request) => {
  const { context, http, links } = request
  const { mode, reason: code } = queryOf(http, { mode: projectSchema.shape.mode, reason })
  await (code ? setEnforced(context, code, mode === 'enforce') : putProject(context, { mode }))
  logAction(request, `chose to ${mode}`, code)
  return http.redirect(pageOrNone(http.req.query('back')) ?? links.incidents(), 303)
}
