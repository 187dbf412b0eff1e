import { sourceSchema } from '../../protocol/shapes.js'
import type { Source } from '../../protocol/types.js'
import { type Dependents, dependents, reachText, revocationsOf } from '../../reports/dependents.js'
import { count, numberText, sourceText } from '../../reports/text.js'
import { revoke } from '../../runmgr/admin/revocations.js'
import type { Links } from '../links.js'
import { type PageHandler, queryOf } from '../page.js'
import { Card, Empty, Heading, Status, Table, Text, Time } from '../parts/basics.js'
import { LiftButton } from './revocations.js'

const MAX_RUNS = 100
const MAX_STEPS_OF_RUN = 6

const RunsHit = ({ runs, links }: Pick<Dependents, 'runs'> & { links: Links }) => (
  <Table
    columns={['Run', 'Actor', 'Status', 'Steps']}
    rows={runs.slice(0, MAX_RUNS).map(({ id, actor, status, steps }) => [
      <a href={links.run(id)}>{id}</a>,
      <Text value={actor} />,
      <Status status={status} />,
      <span class="chips">
        {steps.slice(0, MAX_STEPS_OF_RUN).map((step) => (
          <a class={step.status === 'discarded' ? 'chip faded' : 'chip'} href={links.step(step.id)} title={step.status}>
            <Text value={step.name} />
          </a>
        ))}
        {steps.length > MAX_STEPS_OF_RUN && <small>and {numberText(steps.length - MAX_STEPS_OF_RUN)} more</small>}
      </span>,
    ])}
  />
)

const RevokeForm = ({ source, hit, links }: { source: Source; hit: Dependents; links: Links }) => (
  <details class="card danger">
    <summary>Revoke this source…</summary>
    <form method="post" action={links.source(source)}>
      <p>
        {hit.reach.steps > 0 ? (
          <>
            This denies every later use of <strong>{reachText(hit.reach)}</strong>, and every read of the source,
          </>
        ) : (
          'No step depends on it yet. This denies every read of the source,'
        )}{' '}
        whatever its provider says. It holds at once on all replicas, until an admin lifts it.
      </p>
      <button class="destructive" type="submit">
        Revoke it
      </button>
    </form>
  </details>
)

export const sourcePage: PageHandler = async ({ context, http, links, principal }) => {
  const source = queryOf(http, sourceSchema.shape)
  const hit = await dependents(context, source)
  const revocations = await revocationsOf(context, source)
  const { reach, runs } = hit
  const isAdmin = principal.role === 'admin'
  const body = (
    <>
      <Heading kind="Source" title={<bdi>{sourceText(source)}</bdi>} />
      {reach.steps > 0 && <p class="lead">In the lineage of {reachText(reach)}.</p>}
      {!context.reader.settings(context.project, source.provider) && (
        <p class="notice">This project has no provider named {source.provider}.</p>
      )}
      {revocations.map(({ id, createdAt }) => (
        <div class="notice bad" role="status">
          <span>
            <strong>Revoked</strong> since <Time at={createdAt} />. Every gate that covers it is denied.
          </span>
          {isAdmin && <LiftButton id={id} links={links} />}
        </div>
      ))}
      {revocations.length === 0 &&
        (isAdmin ? (
          <RevokeForm source={source} hit={hit} links={links} />
        ) : (
          <p class="note">An admin can revoke it here.</p>
        ))}
      <Card
        title="What depends on it"
        note={
          (reach.isPartial || runs.length > MAX_RUNS) && (
            <>
              Only {count(Math.min(runs.length, MAX_RUNS), 'run')} here.{' '}
              <code>GET /v1/projects/{context.project}/impact</code> lists every step
            </>
          )
        }
      >
        {runs.length > 0 ? (
          <RunsHit runs={runs} links={links} />
        ) : (
          <Empty title="No step has recorded this source">Ids are compared byte for byte, so check its spelling.</Empty>
        )}
      </Card>
    </>
  )
  return { title: sourceText(source), body }
}

export const revokeSource: PageHandler = async ({ context, http, links, principal, services }) => {
  const source = queryOf(http, sourceSchema.shape)
  // A second click must not make a revocation that would outlast the lifting of the first.
  if ((await revocationsOf(context, source)).length === 0) {
    const { revocation } = await revoke(context, { source })
    services.log.info({ key: principal.id, project: context.project, id: revocation.id }, 'revoked in the console')
  }
  return http.redirect(links.source(source), 303)
}
