import { z } from 'zod'
import { textSchema } from '../../protocol/values.js'
import { find, sourceIn } from '../../reports/find.js'
import { nameText, sourceText } from '../../reports/text.js'
import { type PageHandler, queryOf } from '../page.js'
import { Card, Empty, Heading, More, Text } from '../parts/basics.js'

type Hit = [href: string, text: string]

const Hits = ({ hits }: { hits: Hit[] }) => (
  <ul class="lines">
    {hits.map(([href, text]) => (
      <li>
        <a href={href}>
          <bdi>{text}</bdi>
        </a>
      </li>
    ))}
  </ul>
)

export const findPage: PageHandler = async ({ context, http, links }) => {
  const { q } = queryOf(http, { q: z.string().default('') })
  const { records, actors, sources, isExact } = await find(context, q)
  const hits = [
    ...records.map(({ kind, id }): Hit => [links[kind](id), `The ${kind} ${id}`]),
    ...actors.map((name): Hit => [links.actor(name), `The actor ${nameText(name)}`]),
    ...sources.map((source): Hit => [links.source(source), `The source ${sourceText(source)}`]),
  ]
  if (hits[0] && hits.length === 1 && isExact) return http.redirect(hits[0][0], 303)
  // An admin may want to revoke a source or a person before their first use.
  const [source, name] = [sourceIn(q.trim()), q.trim().replace(/^actor\//, '')]
  const unknown: Hit[] =
    source && context.reader.settings(context.project, source.provider)
      ? [[links.source(source), `Open it as a source that no step has read`]]
      : hits.length === 0 && textSchema.safeParse(name).success
        ? [[links.actor(name), `Open ${nameText(name)} as an actor who has no run`]]
        : []
  const body = (
    <>
      <Heading kind="Find" title={<Text value={q} />} />
      <Card title={!isExact && hits.length > 0 ? 'Sources whose names hold it' : undefined}>
        {hits.length > 0 ? (
          <Hits hits={hits} />
        ) : (
          <Empty title="Nothing was found in this project">
            Give the whole id of a run, a step, a model call or a decision, an actor's name, or a source's name or
            address.
          </Empty>
        )}
        <More href={!isExact && links.sources({ q })}>Search all sources</More>
      </Card>
      {!isExact && unknown.length > 0 && <Hits hits={unknown} />}
    </>
  )
  return { title: 'Find', body }
}
