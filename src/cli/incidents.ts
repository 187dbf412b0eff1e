import { ConfigError } from '../protocol/errors.js'
import { type IncidentReport, type IncidentSum, incidentsQuerySchema } from '../protocol/incidents.js'
import { incidentReport } from '../reports/incidents/report.js'
import { hitText, incidentText, requestsText, totalText } from '../reports/incidents/words.js'
import { count } from '../reports/text.js'
import { type ReportOptions, toJson, withReportContext } from './report.js'

type Options = ReportOptions & Partial<Record<'since' | 'until' | 'reason' | 'provider' | 'maxDecisions', string>>

const UNIT_MS: Record<string, number> = { m: 60_000, h: 3_600_000, d: 86_400_000 }

/** Also takes a date, and an age such as `12h` or `30d`. */
function timeOf(text: string | undefined): string | undefined {
  const [, number, unit = ''] = /^(\d{1,5})([mhd])$/.exec(text ?? '') ?? []
  if (number) return new Date(Date.now() - Number(number) * (UNIT_MS[unit] ?? 0)).toISOString()
  return text?.replace(/^\d{4}-\d\d-\d\d$/, '$&T00:00:00Z')
}

const sumLine = (name: string, sum: IncidentSum) =>
  `  ${name}: ${count(sum.incidents, 'incident')} hit ${hitText(sum)} (${requestsText(sum)})`

function* lines(report: IncidentReport): Generator<string> {
  const { since, until, total, byReason, byProvider, incidents } = report
  yield `From ${since} to ${until}`
  if (!report.complete) yield 'The period is cut short. Raise --max-decisions to read more of it.'
  yield totalText(report)
  if (total.incidents === 0) return
  yield* ['', 'By reason', ...byReason.map((sum) => sumLine(sum.reason, sum))]
  if (byProvider.length > 0) yield* ['', 'By provider', ...byProvider.map((sum) => sumLine(sum.provider, sum))]
  yield* ['', total.incidents > incidents.length ? `The ${incidents.length} that hit the most outputs` : 'Incidents']
  for (const incident of incidents) {
    yield `  ${incidentText(incident)}${incident.version ? ` It was read as ${incident.version.slice(0, 12)}.` : ''}`
    yield `    It hit ${hitText(incident)} (${requestsText(incident)}), last in ${incident.decision}.`
  }
}

export async function printIncidents(options: Options): Promise<void> {
  const { reason, provider, maxDecisions } = options
  const given = { since: timeOf(options.since), until: timeOf(options.until), reason, provider, maxDecisions }
  const { data: query, error } = incidentsQuerySchema.safeParse(given)
  if (!query) {
    const flag = String(error.issues[0]?.path[0]).replace('maxDecisions', 'max-decisions')
    throw new ConfigError(`--${flag} ${error.issues[0]?.message}.`)
  }
  const report = await withReportContext(options, (context) => incidentReport(context, query))
  console.log(options.json ? toJson(report) : [...lines(report)].join('\n'))
}
