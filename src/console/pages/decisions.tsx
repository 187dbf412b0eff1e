import { z } from 'zod'
import { idSchema } from '../../protocol/values.js'
import { revokedActors } from '../../reports/actors.js'
import { explain } from '../../reports/explain.js'
import { newestDecisions } from '../../reports/lists.js'
import { numberText } from '../../reports/text.js'
import { PAGE_SIZE, type PageHandler, positionSchema, queryOf } from '../page.js'
import { AnswerCard } from '../parts/answer.js'
import { ActorLink, Card, Choices, Empty, Facts, Heading, More, Text, Time } from '../parts/basics.js'
import { DecisionTable } from '../parts/decision-table.js'
import { LineageCards } from '../parts/lineage.js'
import { StateCard } from '../parts/state.js'

export const decisionsPage: PageHandler = async ({ context, http, links }) => {
  const query = { before: positionSchema, run: idSchema.optional(), show: z.string().optional() }
  const { before, run, show } = queryOf(http, query)
  const onlyDenials = show === 'denials' && run === undefined
  const { entries, older } = await newestDecisions(context, { before, run, onlyDenials, limit: PAGE_SIZE })
  const body = (
    <>
      <Heading title={run === undefined ? 'Decisions' : `Decisions of ${run}`} kind="Newest first">
        {run === undefined && (
          <Choices
            label="Verdicts to show"
            choices={[
              ['All', links.decisions(), !onlyDenials],
              ['Denials', links.decisions({ show: 'denials' }), onlyDenials],
            ]}
          />
        )}
      </Heading>
      <Card>
        {entries.length > 0 ? (
          <DecisionTable lines={entries} links={links} ofOneRun={run !== undefined} />
        ) : (
          <Empty title={onlyDenials ? 'No denials' : 'No decisions'}>
            Each gate leaves a decision. Start a step from your engine, then reload this page.
          </Empty>
        )}
        <More href={older !== undefined && links.decisions({ run, show, before: older })}>Older</More>
      </Card>
    </>
  )
  return { title: 'Decisions', section: 'decisions', body }
}

export const decisionPage: PageHandler = async ({ context, http, id, links }) => {
  const explanation = await explain(context, 'decision', id)
  const { run, answer } = explanation
  const isRevoked = run !== undefined && (await revokedActors(context, [run])).size > 0
  const { step, consumer, dropped, audience, checkedSources = 0, durationMs = 0, createdAt } = answer?.decision ?? {}
  const body = (
    <>
      <AnswerCard explanation={explanation} links={links} />
      <StateCard explanation={explanation} links={links} />
      <LineageCards explanation={explanation} http={http} links={links} />
      {dropped && (
        <Card title="Stale outputs" note="The filter reported these, for its caller to drop">
          <p class="chips">
            {dropped.map((id) => (
              <a class="chip" href={links.step(id)}>
                {id}
              </a>
            ))}
          </p>
        </Card>
      )}
      <Card title="Record">
        <Facts
          facts={[
            ['Run', run && <a href={links.run(run.id)}>{run.id}</a>],
            ['Actor', run && <ActorLink name={run.actor} isRevoked={isRevoked} links={links} />],
            ['Audience', audience && <Text value={audience.join(', ')} />],
            ['Step', step && <a href={links.step(step)}>{step}</a>],
            ['Consumer', consumer],
            ['Sources covered', numberText(checkedSources)],
            ['Took', `${numberText(durationMs)} ms`],
            ['At', createdAt && <Time at={createdAt} />],
            ['Decision', <code>{id}</code>],
          ]}
        />
      </Card>
    </>
  )
  return { title: `Decision ${id}`, section: 'decisions', body }
}
