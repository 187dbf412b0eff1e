import type { Receipt } from '../../protocol/facts.js'
import { explain } from '../../reports/explain.js'
import { MAX_RECORDS, stepRecords } from '../../reports/step-records.js'
import { numberText, visible } from '../../reports/text.js'
import { PROJECT } from '../../server/route.js'
import { routes } from '../../server/routes/index.js'
import type { PageHandler, PageRequest } from '../page.js'
import { AnswerCard } from '../parts/answer.js'
import { Card, Empty, Facts, Heading, SourceLink, Status, Table, Text, Time } from '../parts/basics.js'
import { LineageCards } from '../parts/lineage.js'
import { StateCard, withoutPastDenial } from '../parts/state.js'

const Hash = ({ value }: { value: string | undefined }) =>
  value ? <code title={value}>{value.slice(0, 12)}…</code> : <>–</>

const partText = ({ kind, range }: Receipt): string =>
  range ? `bytes ${numberText(range.start)} to ${numberText(range.end)}` : kind === 'offered' ? '–' : 'whole'

const proofFile = (id: string): string => `${id.replace(/[:@]/g, '_')}.proof.json`

/** The API's own route answers, so the two can't differ. */
function askApi({ context, id, services }: PageRequest, path: string): unknown {
  const route = routes.find((each) => each.path === PROJECT + path)
  if (!route) throw new Error(`The API has no route ${path}.`)
  return route.handle({ context, id, input: undefined, services })
}

/** A replica that lacks the ledger's key must still show the step. */
async function verifierKey(request: PageRequest): Promise<string | undefined> {
  try {
    return ((await askApi(request, '/ledger/keys')) as { keys: string[] }).keys[0]
  } catch {
    return 'VERIFIER_KEY'
  }
}

export const stepPage: PageHandler = async (request) => {
  const { context, http, id, links } = request
  const explanation = await explain(context, 'step', id)
  const { receipts, attempts, isPartial } = await stepRecords(context, id)
  const { step, lineage } = explanation
  const shown = withoutPastDenial(explanation)
  const ordinal = lineage.steps.find((each) => each.id === id)?.ordinal
  const note = isPartial && `At most ${MAX_RECORDS} are shown; the proof holds all`
  const body = step && (
    <>
      <Heading kind={`Step #${ordinal} of its run`} title={<Text value={step.name} />}>
        <a class="button" href={links.proof(id)}>
          Download its proof
        </a>
      </Heading>
      <Facts
        facts={[
          ['Run', <a href={links.run(step.run)}>{step.run}</a>],
          ['Status', <Status status={step.status} />],
          ['Audience', step.audience && <Text value={step.audience.join(', ')} />],
          ['On a change', step.onChange && 'Reads the source again'],
          ['Started', <Time at={step.createdAt} />],
          ['Output', step.outputSha256 && <Hash value={step.outputSha256} />],
          ['Cites outside its lineage', step.drift === undefined ? undefined : `${Math.round(step.drift * 100)}%`],
          ['Id', <code>{id}</code>],
        ]}
      />
      <StateCard explanation={explanation} links={links} />
      <AnswerCard explanation={shown} links={links} />
      <LineageCards explanation={shown} http={http} links={links} />
      <Card title="What it saw" note={note}>
        {receipts.length > 0 ? (
          <Table
            columns={['Source', 'How', 'Part', 'Revision', 'SHA-256']}
            rows={receipts.map((receipt) => [
              <SourceLink source={receipt} links={links} />,
              receipt.kind + (receipt.match === 'access' ? ', rights only' : receipt.passage ? ', by passage' : ''),
              partText(receipt),
              receipt.revision === receipt.sourceHash ? '–' : <Text value={receipt.revision ?? ''} />,
              <Hash value={receipt.sourceHash} />,
            ])}
          />
        ) : (
          <Empty title="It read no source itself">What it depends on is in its lineage, above.</Empty>
        )}
      </Card>
      {attempts.length > 0 && (
        <Card title="Model calls" note={note}>
          <Table
            columns={['Attempt', 'Model', 'Delivery', 'Prompt']}
            rows={attempts.map(({ id, model, delivery, promptSha256 }) => [
              <code>{id}</code>,
              <Text value={model ?? '–'} />,
              delivery,
              <Hash value={promptSha256} />,
            ])}
          />
        </Card>
      )}
      <p class="note">
        Check its proof with{' '}
        <code>
          source-recheck verify {proofFile(id)} --key '{await verifierKey(request)}'
        </code>
        . Someone who does not trust this gateway should use a key that they got earlier.
      </p>
    </>
  )
  return { title: `Step ${visible(step?.name ?? id)}`, section: 'runs', body }
}

export const downloadProof: PageHandler = async (request) => {
  const bundle = await askApi(request, '/steps/{step}/proof')
  const disposition = `attachment; filename="${proofFile(request.id)}"`
  const headers = {
    'content-type': 'application/json',
    'content-disposition': disposition,
    'cache-control': 'no-store',
  }
  return new Response(JSON.stringify(bundle), { headers })
}
