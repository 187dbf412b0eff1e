import { randomUUID } from 'node:crypto'
import { canonicalJson, sha256 } from '../protocol/digest.js'
import type { Entry, Fact } from '../protocol/facts.js'
import { type Change, changesOf } from './changes.js'
import { type Connection, snakeCase, type Value } from './database.js'
import type { Tables } from './tables.js'

/** The salt keeps an erased body from being guessed from its digest. */
export const toEntry = (fact: Fact, project: string, at: string): Entry => ({
  project,
  at,
  salt: randomUUID(),
  ...fact,
})

export const leafOf = ({ at, kind }: Pick<Entry, 'at' | 'kind'>, body: string): string =>
  // Three strings under keys that are in order: this is their RFC 8785 text.
  JSON.stringify({ at, digest: sha256(body), kind })

function ledgerRow(entry: Entry): Record<string, Value> {
  const body = canonicalJson(entry.kind === 'member.added' ? { ...entry, link: undefined } : entry)
  const run = ('run' in entry && entry.run) || null
  return { project: entry.project, run, body, leaf: leafOf(entry, body), createdAt: Date.parse(entry.at) }
}

function alter(tx: Connection, change: Exclude<Change, { type: 'insert' }>): Promise<unknown> {
  const values: Value[] = []
  const equal = (cells: Record<string, Value>) =>
    Object.entries(cells).map(([column, value]) => {
      const position = values.push(value)
      return `${snakeCase(column)} = ${tx.dialect === 'sqlite' ? '?' : `$${position}`}`
    })
  const table = snakeCase(change.table)
  const action = change.type === 'update' ? `update ${table} set ${equal(change.set)}` : `delete from ${table}`
  return tx.query(`${action} where ${equal(change.key).join(' and ')}`, values)
}

/** Writes entries to the ledger, and their changes to the tables: all inserts, one statement a table, then the rest. */
export async function append(tx: Connection, entries: readonly Entry[]): Promise<void> {
  if (entries.length === 0) return
  const inserts = new Map<keyof Tables, Record<string, Value>[]>([['ledgerEntries', entries.map(ledgerRow)]])
  const others: Exclude<Change, { type: 'insert' }>[] = []
  for (const change of entries.flatMap(changesOf)) {
    if (change.type !== 'insert') others.push(change)
    else if (!inserts.get(change.table)?.push(change.row)) inserts.set(change.table, [change.row])
  }
  await Promise.all([
    ...[...inserts].map(([table, rows]) => tx.insert(table, rows)),
    ...others.map((change) => alter(tx, change)),
  ])
}
