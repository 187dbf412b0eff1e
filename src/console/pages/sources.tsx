import { z } from 'zod'
import { listSources, revokedSources } from '../../reports/sources.js'
import { PAGE_SIZE, type PageHandler, queryOf } from '../page.js'
import { Card, Empty, Heading, More, SourceList } from '../parts/basics.js'

export const sourcesPage: PageHandler = async ({ context, http, links }) => {
  const { q, after } = queryOf(http, { q: z.string().default(''), after: z.string().optional() })
  const { sources, next } = await listSources(context, { containing: q, cursor: after, limit: PAGE_SIZE })
  const body = (
    <>
      <Heading title="Sources" kind="Those that steps have recorded, by name">
        <form action={links.sources()}>
          <input name="q" type="search" value={q} aria-label="Part of a name" placeholder="Part of a name" />
        </form>
      </Heading>
      <Card>
        {sources.length > 0 ? (
          <SourceList sources={sources} revoked={await revokedSources(context, sources)} links={links} />
        ) : (
          <Empty title={next === undefined ? 'No source found' : 'None so far'}>
            {next === undefined
              ? `${q && 'No name holds that text. '}A source shows here once a step has read it.`
              : 'The list is long, and a page searches only a part of it.'}
          </Empty>
        )}
        <More href={next !== undefined && links.sources({ q: q || undefined, after: next })}>Further</More>
      </Card>
    </>
  )
  return { title: 'Sources', section: 'sources', body }
}
