// Deletes what an erased run left behind, a bounded piece at a time. No gate can reach these rows any more.
import { sql } from 'kysely'
import type { Connection } from '../database.js'
import { statement } from '../statement.js'

const ROWS_AT_ONCE = 500
const STEPS_AT_ONCE = 50

/** Leaves out runs that still exist, so that a stray row in `erasures` can't delete a live run's records. */
export const selectErasures = statement(
  (_, { limit }: { limit: number }) => sql<{ run: string; project: string }>`
    select run, project from erasures where (select 1 from runs where runs.uid = erasures.run) is null
    order by run limit ${limit}`,
)

const selectSteps = statement(({ db }, { run }: { run: string }) =>
  db.selectFrom('steps').select('uid').where('run', '=', run).orderBy('ordinal').limit(STEPS_AT_ONCE),
)

const deleteOfStep = (table: string, key: string) =>
  statement(
    (_, { step }: { step: string }) => sql`
      delete from ${sql.raw(table)} where step = ${step} and (${sql.raw(key)}) in (
        select ${sql.raw(key)} from ${sql.raw(table)} where step = ${step} limit ${sql.lit(ROWS_AT_ONCE)}
      ) returning 1`,
  )

const deletesOfStep = [
  deleteOfStep('receipts', 'record, position'),
  deleteOfStep('edges', 'record, position'),
  deleteOfStep('writes', 'record'),
  deleteOfStep('mutations', 'id'),
  deleteOfStep('context_manifests', 'uid'),
]

const deleteStep = statement(({ db }, { step }: { step: string }) => db.deleteFrom('steps').where('uid', '=', step))

const deleteDecisions = statement(
  (_, { run }: { run: string }) => sql`
    delete from decisions where run = ${run} and seq <= (
      select max(seq) from (select seq from decisions where run = ${run} order by seq limit ${sql.lit(ROWS_AT_ONCE)}) as first
    ) returning 1`,
)

/** Spares the run's last entry, which says that it was erased. */
const dropBodies = statement(
  (_, { run, after }: { run: string; after: number }) => sql<{ seq: number }>`
    update ledger_entries set body = null
    where run = ${run} and seq > ${after} and seq < (select max(seq) from ledger_entries where run = ${run}) and seq <= (
      select max(seq) from (
        select seq from ledger_entries where run = ${run} and seq > ${after} order by seq limit ${sql.lit(ROWS_AT_ONCE)}
      ) as first
    ) returning seq`,
)

const lastDeletes = (['watchMessages', 'watchRuns', 'erasures'] as const).map((table) =>
  statement(({ db }, { run }: { run: string }) => db.deleteFrom(table).where('run', '=', run)),
)

export interface Purge {
  run: string
  /** The entries up to this one have lost their bodies. */
  after: number
}

/** Does the next piece. Returns how many rows that took, and whether nothing of the run is left. */
export async function purgeSome(tx: Connection, purge: Purge): Promise<{ rows: number; isDone: boolean }> {
  const { run } = purge
  const steps = await selectSteps(tx, { run })
  let rows = 0
  for (const { uid: step } of steps) {
    const deleted = await Promise.all(deletesOfStep.map((remove) => remove(tx, { step })))
    // A statement costs about as much as ten rows.
    rows += deleted.flat().length + 10
    if (deleted.every(({ length }) => length < ROWS_AT_ONCE)) await deleteStep(tx, { step })
    if (rows >= ROWS_AT_ONCE) return { rows, isDone: false }
  }
  const [decisions, entries] = await Promise.all([deleteDecisions(tx, { run }), dropBodies(tx, purge)])
  purge.after = Math.max(purge.after, ...entries.map(({ seq }) => seq))
  const isDone = steps.length < STEPS_AT_ONCE && decisions.length < ROWS_AT_ONCE && entries.length < ROWS_AT_ONCE
  if (isDone) await Promise.all(lastDeletes.map((remove) => remove(tx, { run })))
  return { rows: rows + decisions.length + entries.length + 10, isDone }
}
