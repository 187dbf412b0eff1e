import type { Child } from 'hono/jsx'
import { revokedActors } from '../../reports/actors.js'
import { explain } from '../../reports/explain.js'
import { newestDecisions, newestRuns } from '../../reports/lists.js'
import { numberText } from '../../reports/text.js'
import { stopRun } from '../../runmgr/runs/runs.js'
import { logAction, PAGE_SIZE, type PageHandler, positionSchema, queryOf } from '../page.js'
import { DangerForm } from '../parts/actions.js'
import { AnswerCard } from '../parts/answer.js'
import { ActorLink, Card, Empty, Facts, Heading, More, Status, Text, Time } from '../parts/basics.js'
import { DecisionTable } from '../parts/decision-table.js'
import { LineageCards } from '../parts/lineage.js'
import { RunTable } from '../parts/run-table.js'
import { StateCard, withoutPastDenial } from '../parts/state.js'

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
          <RunTable runs={entries} revoked={await revokedActors(context, entries)} links={links} />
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

export const runPage: PageHandler = async ({ context, http, id, links, principal }) => {
  const explanation = await explain(context, 'run', id)
  const { entries, older } = await newestDecisions(context, { run: id, limit: LATEST_DECISIONS })
  const { run } = explanation
  const shown = withoutPastDenial(explanation)
  const labels = Object.entries(run?.labels ?? {}).map(([name, value]): [Child, Child] => [
    <Text value={name} />,
    <Text value={value} />,
  ])
  const isRevoked = run !== undefined && (await revokedActors(context, [run])).size > 0
  const body = (
    <>
      <Heading kind="Run" title={id} />
      {run && (
        <Facts
          facts={[
            ['Actor', <ActorLink name={run.actor} isRevoked={isRevoked} links={links} />],
            ['Status', <Status status={run.status} />],
            ['Origin', run.origin],
            ['Steps', numberText(run.stepCount)],
            ['Started', <Time at={run.createdAt} />],
            ...labels,
          ]}
        />
      )}
      <StateCard explanation={explanation} links={links} />
      <AnswerCard explanation={shown} links={links} />
      {principal.role === 'admin' && run?.status !== 'halted' && (
        <DangerForm summary="Halt this run" action={links.halt(id)} button="Halt it">
          <p>
            Its open steps fail, it takes no more work, and no run can use its outputs any more. A halt can't be undone.
          </p>
        </DangerForm>
      )}
      <LineageCards explanation={shown} http={http} links={links} />
      {entries.length > 0 && (
        <Card title="Latest decisions">
          <DecisionTable lines={entries} links={links} ofOneRun />
          <More href={older !== undefined && links.decisions({ run: id, before: older })}>Older</More>
        </Card>
      )}
    </>
  )
  return { title: `Run ${id}`, section: 'runs', body }
}

export const haltRun: PageHandler = async (request) => {
  const { context, http, id, links } = request
  await stopRun(context, id, 'halted')
  logAction(request, 'halted a run', id)
  return http.redirect(links.run(id), 303)
}
