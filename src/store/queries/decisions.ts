import { sql } from 'kysely'
import type { Connection } from '../database.js'
import { type Builder, first, statement } from '../statement.js'
import type { Row } from '../tables.js'
import { oldestOfProject } from './page.js'

/** A decision's details, or for a repeated denial those of the first. `asBefore` sorts first in the JSON. */
export const wholeDetails = ({ dialect }: Builder) => sql<string>`coalesce(
  case when substr(decisions.details, 1, 11) = '{"asBefore"' then (
    select details from decisions as earlier
    where earlier.id = decisions.details${sql.raw(dialect === 'sqlite' ? '' : '::json')} ->> 'asBefore'
  ) end, decisions.details)`

const columns = (
  builder: Builder,
) => sql`seq, id, project, run, run_id, step_id, action, verdict, consumer, checked_sources,
  duration_ms, created_at, ${wholeDetails(builder)} as details`

const selectDecision = statement(
  (builder, { id }: { id: string }) =>
    sql<Row<'decisions'>>`select ${columns(builder)} from decisions where id = ${id}`,
)

export async function findDecision(connection: Connection, project: string, id: string) {
  const decision = await first(selectDecision(connection, { id }))
  return decision?.project === project ? decision : undefined
}

export const selectDecisions = oldestOfProject('decisions', columns)
