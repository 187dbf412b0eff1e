import { type RawBuilder, sql } from 'kysely'
import { type Builder, statement } from '../../statement.js'
import type { Row } from '../../tables.js'
import { wholeDetails } from '../decisions.js'
import { type Backwards, newestOf } from './backwards.js'

/** A denial can name 10,000 sources. Lists and tallies leave such details unread. */
const MAX_DETAILS_BYTES = 256 * 1024

export type ListedDecision = Omit<Row<'decisions'>, 'details'> & { details: string | null }

const detailsUpToLimit = (whole: RawBuilder<string>) =>
  sql<string | null>`case when octet_length(${whole}) <= ${sql.lit(MAX_DETAILS_BYTES)} then ${whole} end`

const listed = (builder: Builder) =>
  builder.db
    .selectFrom('decisions')
    .select(['seq', 'id', 'project', 'run', 'runId', 'stepId', 'action', 'verdict', 'consumer'])
    .select(['checkedSources', 'durationMs', 'createdAt', detailsUpToLimit(wholeDetails(builder)).as('details')])

export const selectNewestDecisions = statement((builder, given: Backwards & { project: string }) =>
  listed(builder).$call(newestOf(builder, 'project', given.project, given)),
)

// The verdict is a literal, or the planner could not tell that the partial index applies.
export const selectNewestDenials = statement((builder, given: Backwards & { project: string }) =>
  listed(builder)
    .where('verdict', '<>', sql.lit('allow'))
    .$call(newestOf(builder, 'project', given.project, given)),
)

export const selectNewestOfRun = statement((builder, given: Backwards & { run: string }) =>
  listed(builder).$call(newestOf(builder, 'run', given.run, given)),
)

export const selectNewestVerdicts = statement((builder, given: Backwards & { project: string }) =>
  builder.db
    .selectFrom('decisions')
    .select(['seq', 'verdict', 'durationMs', 'createdAt'])
    .$call(newestOf(builder, 'project', given.project, given)),
)
