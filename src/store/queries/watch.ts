import { sql } from 'kysely'
import { statement } from '../statement.js'
import type { Row } from '../tables.js'
import type { Window } from './page.js'

export type WatchedRun = Pick<Row<'runs'>, 'seq' | 'uid' | 'project' | 'id' | 'actor' | 'labels'>
export type Message = Row<'watchMessages'>

export const selectSweepsSince = statement(({ db }, { since }: { since: number }) =>
  db.selectFrom('watchSweeps').select('scheduledAt').where('scheduledAt', '>=', since),
)

export const deleteSweepsBefore = statement(({ db }, { before }: { before: number }) =>
  db.deleteFrom('watchSweeps').where('scheduledAt', '<', before),
)

export const selectRunningRuns = statement(
  (_, { after, limit }: Window) => sql<WatchedRun>`
    select seq, uid, project, id, actor, labels from runs where status = 'running' and seq > ${after}
    order by seq limit ${limit}`,
)

export const selectUntoldHalts = statement(
  (_, { after, limit }: Window) => sql<WatchedRun>`
    select seq, uid, project, id, actor, labels from runs
    where status = 'halted' and seq > ${after}
      and coalesce((select halt_told from watch_runs where watch_runs.run = runs.uid), 0) = 0
    order by seq limit ${limit}`,
)

export const selectOutputs = statement(({ db }, { run }: { run: string }) =>
  db.selectFrom('steps').select('id').where('run', '=', run).where('status', '=', 'succeeded'),
)

export const selectTold = statement(({ db }, { run }: { run: string }) =>
  db.selectFrom('watchRuns').selectAll().where('run', '=', run),
)

export const saveTold = statement(({ db }, { run, faults, haltTold }: Row<'watchRuns'>) =>
  db
    .insertInto('watchRuns')
    .values({ run, faults, haltTold })
    .onConflict((conflict) => conflict.column('run').doUpdateSet({ faults, haltTold })),
)

export const selectDueMessages = statement(({ db }, { now, limit }: { now: number; limit: number }) =>
  db.selectFrom('watchMessages').selectAll().where('dueAt', '<=', now).orderBy('dueAt').orderBy('seq').limit(limit),
)

export const postponeMessage = statement(({ db }, { seq, tries, dueAt }: Pick<Message, 'seq' | 'tries' | 'dueAt'>) =>
  db.updateTable('watchMessages').set({ tries, dueAt }).where('seq', '=', seq),
)

export const deleteMessage = statement(({ db }, { seq }: { seq: number }) =>
  db.deleteFrom('watchMessages').where('seq', '=', seq),
)
