import { statement } from '../statement.js'
import type { Window } from './page.js'

export const selectKeyByHash = statement(({ db }, { keySha256 }: { keySha256: string }) =>
  db.selectFrom('apiKeys').select(['id', 'role', 'projects']).where('keySha256', '=', keySha256),
)

export const selectKeyById = statement(({ db }, { id }: { id: string }) =>
  db.selectFrom('apiKeys').select(['id', 'role', 'projects']).where('id', '=', id),
)

export const selectKeys = statement(({ db }, { after, limit }: Window) =>
  db
    .selectFrom('apiKeys')
    .select(['seq', 'id', 'role', 'projects', 'createdAt'])
    .where('seq', '>', after)
    .orderBy('seq')
    .limit(limit),
)

export const selectUnlimitedAdmin = statement(({ db }, _: Record<string, never>) =>
  db.selectFrom('apiKeys').select('id').where('role', '=', 'admin').where('projects', 'is', null).limit(1),
)
