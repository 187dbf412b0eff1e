// Newest first, and each a bounded stretch of one index.
import { sql } from 'kysely'
import { type Builder, statement } from '../../statement.js'
import type { Row } from '../../tables.js'

/** A denial can name 10,000 sources. Lists and tallies leave such details unread. */
const MAX_DETAILS_BYTES = 256 * 1024

export interface Backwards {
  before: number
  limit: number
}

export type ListedDecision = Omit<Row<'decisions'>, 'details'> & { details: string | null }

const details = sql<string | null>`case when octet_length(details) <= ${sql.lit(MAX_DETAILS_BYTES)} then details end`

const listed = ({ db }: Builder, { before, limit }: Backwards) =>
  db
    .selectFrom('decisions')
    .select(['seq', 'id', 'project', 'run', 'runId', 'stepId', 'action', 'verdict', 'consumer'])
    .select(['checkedSources', 'durationMs', 'createdAt', details.as('details')])
    .where('seq', '<', before)
    .orderBy('seq', 'desc')
    .limit(limit)

export const selectNewestDecisions = statement((builder, given: Backwards & { project: string }) =>
  listed(builder, given).where('project', '=', given.project),
)

// The verdict is a literal, or the planner could not tell that the partial index applies.
export const selectNewestDenials = statement((builder, given: Backwards & { project: string }) =>
  listed(builder, given).where('project', '=', given.project).where('verdict', '<>', sql.lit('allow')),
)

export const selectNewestOfRun = statement((builder, given: Backwards & { run: string }) =>
  listed(builder, given).where('run', '=', given.run),
)

export const selectNewestVerdicts = statement(({ db }, { project, before, limit }: Backwards & { project: string }) =>
  db
    .selectFrom('decisions')
    .select(['seq', 'verdict', 'durationMs', 'createdAt'])
    .where('project', '=', project)
    .where('seq', '<', before)
    .orderBy('seq', 'desc')
    .limit(limit),
)
