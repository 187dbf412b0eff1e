import { type SelectQueryBuilder, sql } from 'kysely'
import type { Builder } from '../../statement.js'
import type { Tables } from '../../tables.js'

export interface Backwards {
  before: number
  limit: number
}

/**
 * The newest rows of one project or run, along the index on that column and `seq`. Given a plain equality, Postgres
 * may walk the primary key instead, and so pass every row of a busy project on its way to those of a quiet one.
 */
export const newestOf =
  ({ dialect }: Builder, column: 'project' | 'run', value: string, { before, limit }: Backwards) =>
  <Table extends keyof Tables, Selected>(query: SelectQueryBuilder<Tables, Table, Selected>) => {
    const owner = sql.ref(column)
    return query
      .where(
        dialect === 'sqlite'
          ? sql<boolean>`${owner} = ${value} and seq < ${before}`
          : sql<boolean>`${owner} >= ${value} and (${owner}, seq) < (${value}, ${before})`,
      )
      .orderBy(owner, 'desc')
      .orderBy(sql.ref('seq'), 'desc')
      .limit(limit)
  }
