import { Problem } from '../../protocol/errors.js'
import { liftRevocation, listRevocations } from '../../runmgr/admin/revocations.js'
import { pageOrNone } from '../links.js'
import { logAction, PAGE_SIZE, type PageHandler, positionSchema, queryOf } from '../page.js'
import { LiftButton } from '../parts/actions.js'
import { ActorLink, Card, Empty, Heading, More, SourceLink, Table, Time } from '../parts/basics.js'

export const revocationsPage: PageHandler = async ({ context, http, links, principal }) => {
  const cursor = queryOf(http, { after: positionSchema }).after?.toString()
  const { revocations, next } = await listRevocations(context, { cursor, limit: PAGE_SIZE })
  const isAdmin = principal.role === 'admin'
  const body = (
    <>
      <Heading title="Revocations" kind="Oldest first" />
      <Card>
        {revocations.length > 0 ? (
          <Table
            columns={['Revoked', 'Kind', 'Since', ...(isAdmin ? ['Action'] : [])]}
            rows={revocations.map(({ id, source, actor, createdAt }) => [
              source ? <SourceLink source={source} links={links} /> : <ActorLink name={actor ?? ''} links={links} />,
              source ? 'source' : 'actor',
              <Time at={createdAt} />,
              ...(isAdmin ? [<LiftButton id={id} back={links.revocations({ after: cursor })} links={links} />] : []),
            ])}
          />
        ) : (
          <Empty title="Nothing is revoked">
            To revoke a source or a person, find them above. Their page shows what that would hit.
          </Empty>
        )}
        <More href={next !== null && links.revocations({ after: next })}>Newer</More>
      </Card>
    </>
  )
  return { title: 'Revocations', section: 'revocations', body }
}

export const lift: PageHandler = async (request) => {
  const { context, http, id, links } = request
  try {
    await liftRevocation(context, id)
    logAction(request, 'lifted a revocation', id)
  } catch (error) {
    // A second click finds it lifted already, which is what was wanted.
    if (!(error instanceof Problem && error.code === 'not_found')) throw error
  }
  return http.redirect(pageOrNone(http.req.query('back')) ?? links.revocations(), 303)
}
