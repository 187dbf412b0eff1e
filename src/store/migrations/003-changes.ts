import type { Dialect } from '../database.js'
import { columnTypes } from './column-types.js'

/** It rewrites no table, so it takes no longer on a large store. */
export function changes(dialect: Dialect): string[] {
  const { text, int, strict } = columnTypes(dialect)
  return [
    `alter table projects add column enforce ${text}`,
    `alter table steps add column on_change ${text}`,
    `alter table receipts add column passage ${text}`,
    `alter table writes add column mutation ${text}`,

    `create table mutations (
      id ${text} not null primary key,
      project ${text} not null,
      step ${text} not null,
      sources ${text} not null,
      outcome ${text},
      created_at ${int} not null
    ) ${strict}`,
    'create index mutations_by_step on mutations (step)',
  ]
}
