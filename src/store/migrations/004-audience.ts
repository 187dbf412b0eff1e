import type { Dialect } from '../database.js'
import { columnTypes } from './column-types.js'

export function audience(dialect: Dialect): string[] {
  const { text, strict } = columnTypes(dialect)
  return [
    `alter table steps add column audience ${text}`,

    // An actor may have several ids: gates that meet a new member at the same time don't wait for each other.
    `create table members (
      id ${text} not null primary key,
      project ${text} not null,
      actor ${text} not null,
      salt ${text} not null
    ) ${strict}`,
    'create index members_by_actor on members (actor, project)',
  ]
}
