import type { Project } from '../../protocol/types.js'
import type { Connection } from '../database.js'
import { first, statement } from '../statement.js'
import { pageBy } from './page.js'

const selectProject = statement(({ db }, { id }: { id: string }) =>
  db.selectFrom('projects').select(['id', 'status', 'mode', 'epoch']).where('id', '=', id),
)

export const findProject = (connection: Connection, id: string): Promise<Project | undefined> =>
  first(selectProject(connection, { id }))

export const selectProjectIds = statement(({ db }, given: { after: string; limit: number }) =>
  db.selectFrom('projects').select('id').$call(pageBy('id', given)),
)

export const moveProjectVersion = statement(({ db }, { id }: { id: string }) =>
  db
    .updateTable('projects')
    .set((row) => ({ version: row('version', '+', row.lit(1)) }))
    .where('id', '=', id),
)
