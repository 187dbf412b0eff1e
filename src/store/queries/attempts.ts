import type { Source } from '../../protocol/types.js'
import type { Connection } from '../database.js'
import { first, statement } from '../statement.js'
import type { Row } from '../tables.js'

export type AttemptRow = Row<'contextManifests'>

// The columns are named, so that raw scope columns added to this table are never read.
const selectAttempt = statement(({ db }, { project, id }: { project: string; id: string }) =>
  db
    .selectFrom('contextManifests')
    .select(['uid', 'project', 'id', 'step', 'record', 'delivery', 'createdAt'])
    .select(['promptSha256', 'model', 'userInputSha256', 'requestSha256'])
    .where('project', '=', project)
    .where('id', '=', id),
)

export const findAttempt = (connection: Connection, project: string, id: string): Promise<AttemptRow | undefined> =>
  first(selectAttempt(connection, { project, id }))

export const selectManifest = statement(({ db }, { step, attempt }: { step: string; attempt: string }) =>
  db
    .selectFrom('receipts')
    .selectAll()
    .where('step', '=', step)
    .where('attempt', '=', attempt)
    .orderBy('record')
    .orderBy('position'),
)

const selectUnsettled = statement(({ db }, { step }: { step: string }) =>
  db
    .selectFrom('contextManifests')
    .select('uid')
    .where('step', '=', step)
    .where('delivery', 'in', ['attempted', 'unknown'])
    .limit(1),
)

export const hasUnsettledAttempt = async (connection: Connection, step: string): Promise<boolean> =>
  (await selectUnsettled(connection, { step })).length > 0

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
