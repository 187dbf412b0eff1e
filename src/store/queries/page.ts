import { type SelectQueryBuilder, sql } from 'kysely'
import { type Builder, statement } from '../statement.js'
import type { Row, Tables } from '../tables.js'

export interface Window {
  after: number
  limit: number
}

/** The rows that follow `after` in the order of `column`. */
export const pageBy =
  (column: 'seq' | 'ordinal' | 'leafIndex' | 'project' | 'id', { after, limit }: { after: unknown; limit: number }) =>
  <Table extends keyof Tables, Selected>(query: SelectQueryBuilder<Tables, Table, Selected>) =>
    query.where(sql.ref(column), '>', after).orderBy(sql.ref(column)).limit(limit)

export interface Page<Entry> {
  entries: Entry[]
  next: string | null
}

/** Reads one row more than asked for, to tell whether a next page exists. */
export async function readPage<Stored, Entry>(
  { cursor, limit }: { cursor?: string | undefined; limit: number },
  load: (window: Window) => Promise<Stored[]>,
  positionOf: (row: Stored) => number,
  show: (row: Stored) => Entry,
): Promise<Page<Entry>> {
  const rows = await load({ after: Number(cursor ?? 0), limit: limit + 1 })
  const last = rows.length > limit ? rows[limit - 1] : undefined
  return { entries: rows.slice(0, limit).map(show), next: last ? String(positionOf(last)) : null }
}

/**
 * A project's rows, oldest first, along the index on `project` and `seq`. Given a plain equality, Postgres may walk the
 * primary key instead, and so pass every row of a busy project on its way to those of a quiet one.
 */
export const oldestOfProject = <Table extends 'runs' | 'decisions' | 'revocations'>(
  table: Table,
  columns = (_: Builder) => sql`*`,
) =>
  statement((builder, { project, after, limit }: Window & { project: string }) => {
    const isNext =
      builder.dialect === 'sqlite'
        ? sql`project = ${project} and seq > ${after}`
        : sql`project <= ${project} and (project, seq) > (${project}, ${after})`
    return sql<
      Row<Table>
    >`select ${columns(builder)} from ${sql.table(table)} where ${isNext} order by project, seq limit ${limit}`
  })

export const bySeq = ({ seq }: { seq: number }): number => seq
