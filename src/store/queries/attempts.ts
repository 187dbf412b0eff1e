import { sql } from 'kysely'
import type { Source } from '../../protocol/types.js'
import type { Connection } from '../database.js'
import { statement } from '../statement.js'
import type { Row } from '../tables.js'

export type AttemptRow = Row<'contextManifests'>

// The columns are named, so that raw scope columns added to this table are never read.
export const ATTEMPT_COLUMNS =
  'uid project id step record delivery createdAt promptSha256 model userInputSha256 requestSha256'

/** The receipts of the attempt with that id. */
export const selectManifest = statement(
  ({ lookUp }, { project, id }: { project: string; id: string }) => sql<Row<'receipts'>>`
    select receipts.* from context_manifests as attempts
    ${lookUp('receipts', sql`receipts.step = attempts.step and receipts.attempt = attempts.uid`)}
    where attempts.project = ${project} and attempts.id = ${id}
    order by receipts.record, receipts.position`,
)

const selectOffer = statement(({ db }, { step, record, provider, id }: Source & { step: string; record: number }) =>
  db
    .selectFrom('receipts')
    .select('record')
    .where('step', '=', step)
    .where('record', '<=', record)
    .where('kind', '=', 'offered')
    .where('provider', '=', provider)
    .where('sourceId', '=', id)
    .limit(1),
)

/** Whether this attempt, or an earlier one of its step, offered the source. */
export const wasOffered = async (
  connection: Connection,
  { step, record }: AttemptRow,
  source: Source,
): Promise<boolean> => (await selectOffer(connection, { step, record, ...source })).length > 0
