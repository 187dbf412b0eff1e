// The tables as a ledger says that they should be. Pure.
import type { Change } from '../../store/changes.js'
import type { Cells } from '../../store/queries/ledger-audit.js'
import type { Row, Tables } from '../../store/tables.js'

export type TableName = keyof Tables

const PLACE = ['step', 'record', 'position']

const KEYS: Partial<Record<TableName, string[]>> = {
  runs: ['uid'],
  steps: ['uid'],
  contextManifests: ['uid'],
  edges: PLACE,
  receipts: PLACE,
  writes: ['step', 'record'],
  erasures: ['run'],
}

export const keyOf = (table: TableName, row: Cells): string => (KEYS[table] ?? ['id']).map((key) => row[key]).join('/')

export interface Expected {
  row: Cells
  project: string
  /** The name of the last entry that wrote the row. */
  entry: string
}

export class Projection {
  readonly #tables = new Map<TableName, Map<string, Expected>>()

  rows(table: TableName): Map<string, Expected> {
    const rows = this.#tables.get(table) ?? new Map<string, Expected>()
    this.#tables.set(table, rows)
    return rows
  }

  get<Name extends TableName>(table: Name, key: string): Row<Name> | undefined {
    return this.rows(table).get(key)?.row as Row<Name> | undefined
  }

  /** Returns false for a change that the store could not have made, and leaves the rows as they are. */
  apply(change: Change, origin: Omit<Expected, 'row'>): boolean {
    const rows = this.rows(change.table)
    const key = keyOf(change.table, change.type === 'insert' ? change.row : change.key)
    const before = rows.get(key)
    if ((change.type === 'insert') === (before !== undefined)) return false
    if (change.type === 'delete') return rows.delete(key)
    rows.set(key, { ...origin, row: change.type === 'insert' ? change.row : { ...before?.row, ...change.set } })
    return true
  }
}
