import { textSchema } from '../../protocol/values.js'
import { runsOfActor } from '../../reports/actors.js'
import { count, nameText } from '../../reports/text.js'
import { erase } from '../../runmgr/admin/erase.js'
import { previewErasure } from '../../runmgr/admin/erase-preview.js'
import { revocationsOf, revoke } from '../../runmgr/admin/revocations.js'
import { logAction, type PageHandler, type PageRequest, queryOf } from '../page.js'
import { DangerForm, RevokedNotices, SpellingCheck } from '../parts/actions.js'
import { ActorLink, Card, Empty, Heading } from '../parts/basics.js'
import { RunTable } from '../parts/run-table.js'

const MAX_RUNS = 100

const actorOf = ({ http }: PageRequest): string => queryOf(http, { name: textSchema }).name

export const actorPage: PageHandler = async (request) => {
  const { context, links, principal } = request
  const actor = actorOf(request)
  const { runs, isPartial } = await runsOfActor(context, actor, MAX_RUNS)
  const revocations = await revocationsOf(context, { actor })
  const [here, isAdmin] = [links.actor(actor), principal.role === 'admin']
  const body = (
    <>
      <Heading kind="Actor" title={<bdi>{nameText(actor)}</bdi>}>
        {isAdmin && (
          <a class="button" href={links.erasure(actor)}>
            See what erasing would do
          </a>
        )}
      </Heading>
      {runs.length === 0 && request.http.req.query('erased') !== undefined && (
        <p class="notice good" role="status">
          The erasure is done.
        </p>
      )}
      <RevokedNotices revocations={revocations} back={isAdmin && here} links={links}>
        {runs.length > 0 ? 'Their runs pass no gate and read nothing' : 'No run has this actor, so none is stopped'}. No
        audience may hold them.
      </RevokedNotices>
      {isAdmin && revocations.length === 0 && (
        <DangerForm summary="Revoke this actor" action={here} button="Revoke them">
          {runs.length === 0 && <SpellingCheck>No run in this project has exactly this actor.</SpellingCheck>}
          <p>
            This denies every gate and read of theirs in this project, and all that has them in its audience, until an
            admin lifts it. Other people can still use their outputs: to stop that, halt their runs.
          </p>
        </DangerForm>
      )}
      <Card title="Runs" note={isPartial && `Only ${MAX_RUNS} of their recent runs`}>
        {runs.length > 0 ? (
          <RunTable runs={runs} revoked={new Set(revocations.length > 0 ? [actor] : [])} links={links} />
        ) : (
          <Empty title="No run has this actor">Names are compared byte for byte.</Empty>
        )}
      </Card>
    </>
  )
  return { title: nameText(actor), section: 'runs', body }
}

export const revokeActor: PageHandler = async (request) => {
  const actor = actorOf(request)
  const { revocation } = await revoke(request.context, { actor }, { once: true })
  logAction(request, 'revoked', revocation.id)
  return request.http.redirect(request.links.actor(actor), 303)
}

export const erasurePage: PageHandler = async (request) => {
  const { context, links } = request
  const actor = actorOf(request)
  const { runs, otherOutputs, otherRuns, otherActors } = await previewErasure(context, { actor })
  const body = (
    <>
      <Heading kind="Erasure" title={<ActorLink name={actor} links={links} />} />
      <p class="lead">Erasing this actor would delete {count(runs, 'run')} in this project.</p>
      <p class={otherOutputs > 0 ? 'notice bad' : 'note'}>
        {otherOutputs > 0
          ? `It would also make ${count(otherOutputs, 'output')} of ${count(otherActors, 'other actor')} unusable, in ${count(otherRuns, 'run')}: each descends from an erased step.`
          : "No other actor's output depends on them."}
      </p>
      <DangerForm summary="Erase this actor" action={links.erasure(actor)} button="Erase for good">
        <p>Nothing has been erased yet. An erasure can't be undone.</p>
      </DangerForm>
    </>
  )
  return { title: `Erase ${nameText(actor)}`, section: 'runs', body }
}

export const eraseActor: PageHandler = async (request) => {
  const actor = actorOf(request)
  await erase(request.context, { actor })
  logAction(request, 'erased an actor')
  return request.http.redirect(`${request.links.actor(actor)}&erased`, 303)
}
