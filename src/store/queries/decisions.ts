import type { Connection } from '../database.js'
import { first, statement } from '../statement.js'
import { oldestOfProject } from './page.js'

const selectDecision = statement(({ db }, { id }: { id: string }) =>
  db.selectFrom('decisions').selectAll().where('id', '=', id),
)

export async function findDecision(connection: Connection, project: string, id: string) {
  const decision = await first(selectDecision(connection, { id }))
  return decision?.project === project ? decision : undefined
}

export const selectDecisions = oldestOfProject('decisions')
