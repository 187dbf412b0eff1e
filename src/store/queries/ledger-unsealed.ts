// Entries are found by having no index yet. A cursor over `seq` would skip those that commit late.
import { sql } from 'kysely'
import { statement } from '../statement.js'

export const selectNextUnsealedLedger = statement(({ db }, { after }: { after: string }) =>
  db
    .selectFrom('ledgerEntries')
    .select('project')
    .where('leafIndex', 'is', null)
    .where('project', '>', after)
    .orderBy('project')
    .limit(1),
)

// Left to itself, SQLite walks the index of sealed entries or the whole table for these.
const unsealed = (dialect: string) =>
  dialect === 'sqlite' ? sql`ledger_entries indexed by ledger_entries_unsealed` : sql`ledger_entries`

export const selectNewestUnsealed = statement(
  ({ dialect }, { project }: { project: string }) => sql<{ seq: number }>`
    select seq from ${unsealed(dialect)} where project = ${project} and leaf_index is null order by seq desc limit 1`,
)

export const selectUnsealed = statement(
  ({ dialect }, given: { project: string; through: number; limit: number }) => sql<{ seq: number; leaf: string }>`
    select seq, leaf from ${unsealed(dialect)}
    where project = ${given.project} and leaf_index is null and seq <= ${given.through}
    order by seq limit ${given.limit}`,
)

/** `seqs` is a list of numbers joined by commas. They get the indexes from `from` on. */
export const numberEntries = statement(({ dialect }, { seqs, from }: { seqs: string; from: number }) =>
  dialect === 'sqlite'
    ? sql`update ledger_entries set leaf_index = ${from} + listed.key
        from json_each('[' || ${seqs} || ']') as listed where ledger_entries.seq = listed.value`
    : sql`with listed as materialized (select string_to_array(${seqs}::text, ',')::bigint[] as seqs)
        update ledger_entries set leaf_index = ${from}::bigint - 1 + array_position((select seqs from listed), seq)
        where seq = any((select seqs from listed)::bigint[])`,
)
