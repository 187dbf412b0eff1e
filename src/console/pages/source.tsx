import { Problem } from '../../protocol/errors.js'
import { sourceKey, sourceSchema } from '../../protocol/shapes.js'
import type { Source } from '../../protocol/types.js'
import { revokedActors } from '../../reports/actors.js'
import { type Dependents, dependents, reachText } from '../../reports/dependents.js'
import { labelsAmong } from '../../reports/labels.js'
import { isRecorded, sourcesLike } from '../../reports/sources.js'
import { count, numberText, sourceText } from '../../reports/text.js'
import { revocationsOf, revoke } from '../../runmgr/admin/revocations.js'
import { type Links, withQuery } from '../links.js'
import { logAction, type PageHandler, type PageRequest, queryOf } from '../page.js'
import { DangerForm, RevokedNotices, SpellingCheck } from '../parts/actions.js'
import { ActorLink, Card, Empty, Heading, SourceList, Status, Table } from '../parts/basics.js'

const MAX_RUNS = 100
const MAX_STEPS_OF_RUN = 6

const RunsHit = ({ runs, revoked, links }: Pick<Dependents, 'runs'> & { revoked: Set<string>; links: Links }) => (
  <Table
    columns={['Run', 'Actor', 'Status', 'Steps']}
    rows={runs.slice(0, MAX_RUNS).map(({ id, actor, status, steps }) => [
      <a href={links.run(id)}>{id}</a>,
      <ActorLink name={actor} isRevoked={revoked.has(actor)} links={links} />,
      <Status status={status} />,
      <span class="chips">
        {steps.slice(0, MAX_STEPS_OF_RUN).map((step) => (
          <a class={step.status === 'discarded' ? 'chip faded' : 'chip'} href={links.step(step.id)} title={step.status}>
            <bdi>{labelsAmong(steps)(step)}</bdi>
          </a>
        ))}
        {steps.length > MAX_STEPS_OF_RUN && <small>and {numberText(steps.length - MAX_STEPS_OF_RUN)} more</small>}
      </span>,
    ])}
  />
)

const RevokeForm = ({ source, hit, links }: { source: Source; hit: Dependents; links: Links }) => (
  <DangerForm summary="Revoke this source" action={links.source(source)} button="Revoke it">
    <p>
      This denies{' '}
      {hit.reach.steps > 0 && (
        <>
          every later use of <strong>{reachText(hit.reach)}</strong>, and{' '}
        </>
      )}
      every read of the source in this project, whatever its provider says. It holds at once on all replicas, until an
      admin lifts it.
    </p>
    {hit.reach.steps === 0 && <SpellingCheck>No step has read a source with exactly this name.</SpellingCheck>}
  </DangerForm>
)

/** A name that no provider has, and that no step recorded, can only be a mistake. */
const mayExist = async ({ context }: PageRequest, source: Source): Promise<boolean> =>
  context.reader.settings(context.project, source.provider) !== undefined || isRecorded(context, source)

export const sourcePage: PageHandler = async (request) => {
  const { context, http, links, principal } = request
  const source = queryOf(http, sourceSchema.shape)
  const hit = await dependents(context, source)
  const revocations = await revocationsOf(context, { source })
  const { reach, runs } = hit
  const similar = (await sourcesLike(context, source.id)).filter(
    (other) => sourceKey(other) !== sourceKey(source) && (reach.steps === 0 || other.provider === source.provider),
  )
  const isAdmin = principal.role === 'admin'
  const body = (
    <>
      <Heading kind="Source" title={<bdi>{sourceText(source)}</bdi>} />
      {reach.steps > 0 && <p class="lead">In the lineage of {reachText(reach)}.</p>}
      {!context.reader.settings(context.project, source.provider) && (
        <p class="notice">
          This project has no provider named {source.provider}.{' '}
          {source.provider === 'actor' && <a href={links.actor(source.id)}>Open the actor of this name.</a>}
        </p>
      )}
      {similar.length > 0 && (
        <Card title="Other sources that look the same">
          <SourceList sources={similar} links={links} />
        </Card>
      )}
      <RevokedNotices revocations={revocations} back={isAdmin && links.source(source)} links={links}>
        {reach.steps > 0 ? 'Every gate that covers it is denied.' : 'No step has read it, so no output is stopped.'}
      </RevokedNotices>
      {revocations.length === 0 &&
        (await mayExist(request, source)) &&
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
              <code>GET {withQuery(`/v1/projects/${context.project}/impact`, source)}</code> lists every step, in pages
            </>
          )
        }
      >
        {runs.length > 0 ? (
          <RunsHit runs={runs} revoked={await revokedActors(context, runs.slice(0, MAX_RUNS))} links={links} />
        ) : (
          <Empty title="No step has recorded this source">Ids are compared byte for byte, so check its spelling.</Empty>
        )}
      </Card>
    </>
  )
  return { title: sourceText(source), section: 'sources', body }
}

export const revokeSource: PageHandler = async (request) => {
  const { context, http, links } = request
  const source = queryOf(http, sourceSchema.shape)
  if (!(await mayExist(request, source)))
    throw new Problem(
      'invalid_request',
      `This project has no provider named ${source.provider}, so nothing was revoked.`,
    )
  // A second click must not make a revocation that would outlast the lifting of the first.
  const { revocation } = await revoke(context, { source }, { once: true })
  logAction(request, 'revoked', revocation.id)
  return http.redirect(links.source(source), 303)
}
