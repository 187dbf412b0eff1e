import { sql } from 'kysely'
import { batched } from '../batch.js'
import { statement } from '../statement.js'
import type { Row } from '../tables.js'
import { pageBy, type Window } from './page.js'

export const selectKeyByHash = batched(
  ['hash'],
  ({ lookUp }, { table }) => sql<Pick<Row<'apiKeys'>, 'id' | 'role' | 'projects'>>`
    select wanted.asker, api_keys.id, api_keys.role, api_keys.projects
    from ${table} ${lookUp('api_keys', sql`api_keys.key_sha256 = wanted.hash`)}`,
)

export const selectKeyById = statement(({ db }, { id }: { id: string }) =>
  db.selectFrom('apiKeys').select('keySha256').where('id', '=', id),
)

export const selectKeys = statement(({ db }, given: Window) =>
  db.selectFrom('apiKeys').select(['seq', 'id', 'role', 'projects', 'createdAt']).$call(pageBy('seq', given)),
)

export const selectUnlimitedAdmin = statement(({ db }, _: Record<string, never>) =>
  db.selectFrom('apiKeys').select('id').where('role', '=', 'admin').where('projects', 'is', null).limit(1),
)
