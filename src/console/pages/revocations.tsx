import { liftRevocation, listRevocations } from '../../runmgr/admin/revocations.js'
import type { Links } from '../links.js'
import { PAGE_SIZE, type PageHandler, positionSchema, queryOf } from '../page.js'
import { Card, Empty, Heading, More, SourceLink, Table, Text, Time } from '../parts/basics.js'

/** Two clicks, since it lets outputs through again. */
export const LiftButton = ({ id, links }: { id: string; links: Links }) => (
  <details class="confirm">
    <summary>Lift…</summary>
    <form method="post" action={links.lift(id)}>
      <button type="submit">Lift the revocation</button>
    </form>
  </details>
)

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
              source ? <SourceLink source={source} links={links} /> : <Text value={actor ?? ''} />,
              source ? 'source' : 'actor',
              <Time at={createdAt} />,
              ...(isAdmin ? [<LiftButton id={id} links={links} />] : []),
            ])}
          />
        ) : (
          <Empty title="Nothing is revoked">
            To revoke a source, find it above as <code>provider/id</code>. Its page shows what that would hit.
          </Empty>
        )}
        <More href={next !== null && links.revocations({ after: next })}>Newer</More>
      </Card>
    </>
  )
  return { title: 'Revocations', section: 'revocations', body }
}

export const lift: PageHandler = async ({ context, http, id, links, principal, services }) => {
  await liftRevocation(context, id)
  services.log.info({ key: principal.id, project: context.project, id }, 'lifted a revocation in the console')
  return http.redirect(links.revocations(), 303)
}
