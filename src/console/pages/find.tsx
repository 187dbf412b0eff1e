import { z } from 'zod'
import { sourceSchema } from '../../protocol/shapes.js'
import { idSchema } from '../../protocol/values.js'
import { kindsOf } from '../../reports/explain.js'
import { type PageHandler, queryOf } from '../page.js'
import { Card, Empty, Heading, Text } from '../parts/basics.js'

export const findPage: PageHandler = async ({ context, http, links }) => {
  const wanted = queryOf(http, { q: z.string().default('') }).q.trim()
  const [, provider, id] = /^([^/]+)\/(.+)$/s.exec(wanted) ?? []
  const source = sourceSchema.safeParse({ provider, id }).data
  if (source) return http.redirect(links.source(source), 303)
  const kinds = idSchema.safeParse(wanted).success ? await kindsOf(context, wanted) : []
  if (kinds[0] && kinds.length === 1) return http.redirect(links[kinds[0]](wanted), 303)
  const body = (
    <>
      <Heading kind="Find" title={<Text value={wanted} />} />
      <Card>
        {kinds.length === 0 ? (
          <Empty title="Nothing in this project has that id">
            Give the whole id of a run, a step or a decision, or a source as <code>provider/id</code>.
          </Empty>
        ) : (
          <ul class="tiles">
            {kinds.map((kind) => (
              <li>
                <a href={links[kind](wanted)}>The {kind} with that id</a>
              </li>
            ))}
          </ul>
        )}
      </Card>
    </>
  )
  return { title: 'Find', body }
}
