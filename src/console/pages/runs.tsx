import type { Child } from 'hono/jsx'
import { explain, SEARCHED_DECISIONS } from '../../reports/explain.js'
import { newestDecisions, newestRuns } from '../../reports/lists.js'
import { numberText } from '../../reports/text.js'
import { PAGE_SIZE, type PageHandler, positionSchema, queryOf } from '../page.js'
import { AnswerCard } from '../parts/answer.js'
import { Ago, Card, Empty, Facts, Heading, More, Status, Table, Text, Time } from '../parts/basics.js'
import { DecisionTable } from '../parts/decision-table.js'
import { LineageCards } from '../parts/lineage.js'

const LATEST_DECISIONS = 10

export const runsPage: PageHandler = async ({ context, http, links }) => {
  const { entries, older } = await newestRuns(context, {
    ...queryOf(http, { before: positionSchema }),
    limit: PAGE_SIZE,
  })
  const body = (
    <>
      <Heading title="Runs" kind="Newest first" />
      <Card>
        {entries.length > 0 ? (
          <Table
            columns={['Run', 'Actor', 'Status', 'Steps', 'Started']}
            rows={entries.map(({ id, actor, status, stepCount, createdAt }) => [
              <a href={links.run(id)}>{id}</a>,
              <Text value={actor} />,
              <Status status={status} />,
              numberText(stepCount),
              <Ago at={createdAt} />,
            ])}
          />
        ) : (
          <Empty title="No runs">
            Start one from your engine with <code>{'client.run({ actor })'}</code>.
          </Empty>
        )}
        <More href={older !== undefined && links.runs({ before: older })}>Older</More>
      </Card>
    </>
  )
  return { title: 'Runs', section: 'runs', body }
}

export const runPage: PageHandler = async ({ context, http, id, links }) => {
  const explanation = await explain(context, 'run', id)
  const { entries, older } = await newestDecisions(context, { run: id, limit: LATEST_DECISIONS })
  const { run, answer } = explanation
  const labels = Object.entries(run?.labels ?? {}).map(([name, value]): [Child, Child] => [
    <Text value={name} />,
    <Text value={value} />,
  ])
  const noDenial = !answer && older !== undefined && `No denial among its newest ${numberText(SEARCHED_DECISIONS)}`
  const body = (
    <>
      <Heading kind="Run" title={id} />
      {run && (
        <Facts
          facts={[
            ['Actor', <Text value={run.actor} />],
            ['Status', <Status status={run.status} />],
            ['Origin', run.origin],
            ['Steps', numberText(run.stepCount)],
            ['Started', <Time at={run.createdAt} />],
            ...labels,
          ]}
        />
      )}
      <AnswerCard explanation={explanation} links={links} />
      <LineageCards explanation={explanation} http={http} links={links} />
      {entries.length > 0 && (
        <Card title="Latest decisions" note={noDenial}>
          <DecisionTable lines={entries} links={links} ofOneRun />
          <More href={older !== undefined && links.decisions({ run: id, before: older })}>Older</More>
        </Card>
      )}
    </>
  )
  return { title: `Run ${id}`, section: 'runs', body }
}
