import type { Connection } from '../database.js'
import { first, statement } from '../statement.js'
import type { Window } from './page.js'

const selectRun = statement(({ db }, { project, id }: { project: string; id: string }) =>
  db.selectFrom('runs').selectAll().where('project', '=', project).where('id', '=', id),
)

export const findRun = (connection: Connection, project: string, id: string) =>
  first(selectRun(connection, { project, id }))

export const selectRuns = statement(({ db }, { project, after, limit }: Window & { project: string }) =>
  db.selectFrom('runs').selectAll().where('project', '=', project).where('seq', '>', after).orderBy('seq').limit(limit),
)
