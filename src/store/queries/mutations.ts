import { sql } from 'kysely'
import type { Connection } from '../database.js'
import { first, statement } from '../statement.js'
import type { Row } from '../tables.js'

type MutationRow = Row<'mutations'> & { stepId: string }

const selectMutation = statement(
  ({ lookUp }, { project, id }: { project: string; id: string }) => sql<MutationRow>`
    select mutations.*, steps.id as step_id from mutations ${lookUp('steps', sql`steps.uid = mutations.step`)}
    where mutations.id = ${id} and mutations.project = ${project}`,
)

export const findMutation = (connection: Connection, project: string, id: string) =>
  first(selectMutation(connection, { project, id }))
