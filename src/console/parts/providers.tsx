import { numberText } from '../../reports/text.js'
import type { Health } from '../../server/telemetry/provider-health.js'
import type { PageRequest } from '../page.js'
import { Ago, Badge, Card, Empty, Table, type Tone } from './basics.js'

const STATES: Record<Health['state'], [Tone, string]> = {
  unused: ['plain', 'not asked yet'],
  healthy: ['good', 'healthy'],
  unsteady: ['warn', 'failed lately'],
  failing: ['bad', 'failing'],
}

const trafficCells = ({ requests, failures, lastFailure, medianMs, lastAtMs }: Health) =>
  requests === 0
    ? ['–', '–', '–']
    : [
        <>
          {failures} of {requests} {lastFailure && <code>{lastFailure}</code>}
        </>,
        <span class="figure">{numberText(medianMs)} ms</span>,
        <Ago at={lastAtMs} />,
      ]

type Props = Pick<PageRequest, 'context' | 'health' | 'principal'> & { outages: Map<string, number> }

export function Providers({ context, health, principal, outages }: Props) {
  const providers = health.list().filter(({ provider }) => context.reader.settings(context.project, provider))
  // The traffic figures cover all projects, so a key that is limited to some does not see them.
  const seesTraffic = principal.projects === undefined
  return (
    <Card id="providers" title="Providers" note="By this replica's last 100 requests to each">
      {providers.length === 0 ? (
        <Empty title="This project has no provider">
          Add one under <code>providers</code> in the configuration, and restart the gateway.
        </Empty>
      ) : (
        <Table
          columns={[
            'Provider',
            'Health',
            'Denials by outage',
            ...(seesTraffic ? ['Failed', 'Median', 'Last asked'] : []),
          ]}
          rows={providers.map((entry) => [
            <strong>{entry.provider}</strong>,
            <Badge tone={STATES[entry.state][0]}>{STATES[entry.state][1]}</Badge>,
            numberText(outages.get(entry.provider) ?? 0),
            ...(seesTraffic ? trafficCells(entry) : []),
          ])}
        />
      )}
    </Card>
  )
}
