import { sql } from 'kysely'
import type { Source } from '../../protocol/types.js'
import type { Connection } from '../database.js'
import { gathered } from '../gather.js'
import { statement } from '../statement.js'
import type { Row } from '../tables.js'

/** One version of a source that a step recorded. An offered reference has no `sourceHash`. */
export type Recorded = Source &
  Pick<Row<'receipts'>, 'step' | 'matchMode' | 'revision' | 'sourceHash' | 'inputSha256' | 'rangeStart' | 'rangeEnd'>

const selectOfSteps = gathered(
  ['step'],
  ({ lookUp }, { table, limit }) => sql<Recorded>`
    select wanted.asker, receipts.step, receipts.provider, receipts.source_id as id, receipts.match_mode, receipts.source_hash,
      nullif(receipts.revision, receipts.source_hash) as revision,
      nullif(receipts.input_sha256, receipts.source_hash) as input_sha256, receipts.range_start, receipts.range_end
    from ${table} ${lookUp('receipts', sql`receipts.step = wanted.step`)}
    limit ${limit}`,
)

/** Most receipts hold one hash three times, which is sent once. */
export async function selectRecorded(connection: Connection, { steps, limit }: { steps: string[]; limit: number }) {
  const rows = await selectOfSteps(
    connection,
    steps.map((step) => ({ step })),
    { limit },
  )
  for (const row of rows) {
    row.revision ??= row.sourceHash
    row.inputSha256 ??= row.sourceHash
  }
  return rows
}

/** `actor` is who announced it. */
export type Link = Source & Pick<Row<'writes'>, 'step' | 'fromHash' | 'toHash'> & Pick<Row<'runs'>, 'actor'>

export const selectLinks = statement(
  ({ each, lookUp }, { steps, limit }: { steps: string[]; limit: number }) => sql<Link>`
    select writes.step, writes.provider, writes.source_id as id, writes.from_hash, writes.to_hash, runs.actor
    from ${each(steps, 'wanted')} ${lookUp('writes', sql`writes.step = wanted.value`)}
      ${lookUp('steps', sql`steps.uid = writes.step`)} ${lookUp('runs', sql`runs.uid = steps.run`)}
    limit ${limit}`,
)
