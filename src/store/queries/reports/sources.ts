// Lists sources from the index of the receipts, which holds those of all projects in the order of their ids.
import { sql } from 'kysely'
import type { Source } from '../../../protocol/types.js'
import { statement } from '../../statement.js'

export type SourceName = Source & { project: string }

/** One receipt stands for its source's place in the list. */
export type Place = { step: string; record: number; position: number }

/** Skips from one source to the next, so the cost does not grow with how often each was read. */
export const selectSourcesAfter = statement(({ dialect }, after: SourceName & { limit: number }) => {
  const next = (id: unknown, provider: unknown, project: unknown) => sql`
    select step, record, position from receipts as later
    where (later.source_id, later.provider, later.project) > (${id}, ${provider}, ${project})
    order by later.source_id, later.provider, later.project limit 1`
  const columns = sql`receipts.source_id, receipts.provider, receipts.project, receipts.step, receipts.record, receipts.position`
  const [first, following] = [
    next(after.id, after.provider, after.project),
    next(sql`found.id`, sql`found.provider`, sql`found.project`),
  ]
  const isAt = (place: unknown) => sql`(receipts.step, receipts.record, receipts.position) = (${place})`
  const further =
    dialect === 'sqlite'
      ? sql`cross join receipts on ${isAt(following)}`
      : sql`cross join lateral (select * from receipts where ${isAt(following)} offset 0) as receipts`
  return sql<SourceName & Place>`
    with recursive found (id, provider, project, step, record, position) as (
      select ${columns} from receipts where ${isAt(first)}
      union all select ${columns} from found ${further}
    ) select * from found limit ${after.limit}`
})

export const selectSourceAt = statement(({ db }, { step, record, position }: Place) =>
  db
    .selectFrom('receipts')
    .select(['sourceId as id', 'provider', 'project'])
    .where('step', '=', step)
    .where('record', '=', record)
    .where('position', '=', position),
)

/** For each of these steps, by id, the hash under which it first recorded the source. */
export const selectFirstVersions = statement(
  ({ each, lookUp }, { project, provider, id, steps }: SourceName & { steps: string[] }) => sql<{
    id: string
    version: string | null
  }>`
    select steps.id, (
      select source_hash from receipts
      where source_id = ${id} and provider = ${provider} and project = ${project} and step = steps.uid and kind <> 'offered'
      order by record, position limit 1
    ) as version
    from ${each(steps, 'wanted')} ${lookUp('steps', sql`steps.project = ${project} and steps.id = wanted.value`)}`,
)
