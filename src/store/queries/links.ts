import { sql } from 'kysely'
import type { Source } from '../../protocol/types.js'
import { statement } from '../statement.js'
import type { Row } from '../tables.js'

/** `actor` is who announced it. */
export type Link = Source & Pick<Row<'writes'>, 'step' | 'fromHash' | 'toHash'> & Pick<Row<'runs'>, 'actor'>

export const selectLinks = statement(
  ({ each, lookUp }, { steps, limit }: { steps: string[]; limit: number }) => sql<Link>`
    select writes.step, writes.provider, writes.source_id as id, writes.from_hash, writes.to_hash, runs.actor
    from ${each(steps, 'wanted')} ${lookUp('writes', sql`writes.step = wanted.value`)}
      ${lookUp('steps', sql`steps.uid = writes.step`)} ${lookUp('runs', sql`runs.uid = steps.run`)}
    limit ${limit}`,
)
