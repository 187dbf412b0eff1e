import type { Connection } from '../database.js'
import { first, statement } from '../statement.js'
import { oldestOfProject } from './page.js'

const selectRun = statement(({ db }, { project, id }: { project: string; id: string }) =>
  db.selectFrom('runs').selectAll().where('project', '=', project).where('id', '=', id),
)

export const findRun = (connection: Connection, project: string, id: string) =>
  first(selectRun(connection, { project, id }))

export const selectRuns = oldestOfProject('runs')
