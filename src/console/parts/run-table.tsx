import type { Run } from '../../protocol/types.js'
import { numberText } from '../../reports/text.js'
import type { Links } from '../links.js'
import { ActorLink, Ago, Status, Table } from './basics.js'

type Props = { runs: (Run & { stepCount: number })[]; revoked: Set<string>; links: Links }

export const RunTable = ({ runs, revoked, links }: Props) => (
  <Table
    columns={['Run', 'Actor', 'Status', 'Steps', 'Started']}
    rows={runs.map(({ id, actor, status, stepCount, createdAt }) => [
      <a href={links.run(id)}>{id}</a>,
      <ActorLink name={actor} isRevoked={revoked.has(actor)} links={links} />,
      <Status status={status} />,
      numberText(stepCount),
      <Ago at={createdAt} />,
    ])}
  />
)
