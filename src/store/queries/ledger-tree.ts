import { sql } from 'kysely'
import type { Connection, Lock } from '../database.js'
import { first, statement } from '../statement.js'
import type { Row } from '../tables.js'
import { pageBy } from './page.js'

export type Head = Row<'ledgerHeads'>
export type StoredNode = Omit<Row<'ledgerNodes'>, 'project'>

/** Held by whatever changes a ledger's head, or its entries. Appending does not need it. */
export const sealLock = (project: string): Lock => ({ name: `${project} seal`, exclusive: true })

const selectHead = statement(({ db }, { project }: { project: string }) =>
  db.selectFrom('ledgerHeads').selectAll().where('project', '=', project),
)

export const findHead = (connection: Connection, project: string): Promise<Head | undefined> =>
  first(selectHead(connection, { project }))

export const saveHead = statement(({ db }, { project, size, root }: Pick<Head, 'project' | 'size' | 'root'>) =>
  db
    .insertInto('ledgerHeads')
    .values({ project, size, root, signedSize: sql.lit(0) })
    .onConflict((conflict) => conflict.column('project').doUpdateSet({ size, root })),
)

export const saveCheckpoint = statement(
  ({ db }, { project, signedSize, checkpoint }: { project: string; signedSize: number; checkpoint: string }) =>
    db.updateTable('ledgerHeads').set({ signedSize, checkpoint }).where('project', '=', project),
)

export const selectAnySigned = statement(({ db }, _: Record<string, never>) =>
  db.selectFrom('ledgerHeads').select(['project', 'checkpoint']).where('checkpoint', 'is not', null).limit(1),
)

export const selectUnsigned = statement(({ db }, given: { after: string; limit: number }) =>
  db.selectFrom('ledgerHeads').select('project').whereRef('signedSize', '<', 'size').$call(pageBy('project', given)),
)

export const nodeKey = ({ level, position }: Omit<StoredNode, 'hash'>): string => String(position * 64 + level)

export const selectNodes = statement(
  ({ each, lookUp }, { project, keys }: { project: string; keys: string[] }) => sql<StoredNode>`
    select ledger_nodes.level, ledger_nodes.position, ledger_nodes.hash
    from ${each(keys, 'wanted')} ${lookUp(
      'ledger_nodes',
      sql`ledger_nodes.project = ${project} and ledger_nodes.level = cast(wanted.value as bigint) % 64
        and ledger_nodes.position = cast(wanted.value as bigint) / 64`,
    )}`,
)

export const selectLeaves = statement(
  ({ each, lookUp }, { project, indexes }: { project: string; indexes: string[] }) =>
    sql<{ leafIndex: number; leaf: string }>`
    select ledger_entries.leaf_index, ledger_entries.leaf
    from ${each(indexes, 'wanted')} ${lookUp(
      'ledger_entries',
      sql`ledger_entries.project = ${project} and ledger_entries.leaf_index = cast(wanted.value as bigint)`,
    )}`,
)
