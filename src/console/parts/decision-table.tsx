import type { DecisionLine } from '../../reports/lists.js'
import { count, numberText } from '../../reports/text.js'
import type { Links } from '../links.js'
import { ActorLink, Ago, Table, Verdict } from './basics.js'

type Props = { lines: DecisionLine[]; links: Links; ofOneRun?: boolean }

export const DecisionTable = ({ lines, links, ofOneRun }: Props) => (
  <Table
    columns={['Verdict', 'Decision', ...(ofOneRun ? [] : ['Run']), 'Took', 'When']}
    rows={lines.map(({ id, verdict, summary, moreReasons, request, run, actor, durationMs, createdAt }) => [
      <Verdict verdict={verdict} />,
      <>
        <a href={links.decision(id)}>{summary}</a>
        <small>
          {request}
          {moreReasons > 0 && ` · ${count(moreReasons, 'more reason')}`}
        </small>
      </>,
      ...(ofOneRun
        ? []
        : [
            run && (
              <>
                <a href={links.run(run)}>{run}</a>
                <small>{actor !== undefined && <ActorLink name={actor} links={links} />}</small>
              </>
            ),
          ]),
      <span class="figure">{numberText(durationMs)} ms</span>,
      <Ago at={createdAt} />,
    ])}
  />
)
