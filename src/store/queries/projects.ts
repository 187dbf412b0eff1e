import type { ReasonCode } from '../../protocol/reasons.js'
import type { Project } from '../../protocol/types.js'
import type { Connection } from '../database.js'
import { first, statement } from '../statement.js'
import { pageBy } from './page.js'

const selectProject = statement(({ db }, { id }: { id: string }) =>
  db.selectFrom('projects').select(['id', 'status', 'mode', 'epoch', 'enforce']).where('id', '=', id),
)

export const parseEnforce = (json: string | null): ReasonCode[] => (json ? JSON.parse(json) : [])

export async function findProject(connection: Connection, id: string): Promise<Project | undefined> {
  const row = await first(selectProject(connection, { id }))
  return row && { ...row, enforce: parseEnforce(row.enforce) }
}

export const selectProjectIds = statement(({ db }, given: { after: string; limit: number }) =>
  db.selectFrom('projects').select('id').$call(pageBy('id', given)),
)

export const moveProjectVersion = statement(({ db }, { id }: { id: string }) =>
  db
    .updateTable('projects')
    .set((row) => ({ version: row('version', '+', row.lit(1)) }))
    .where('id', '=', id),
)
