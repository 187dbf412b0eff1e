import { sql } from 'kysely'
import type { Source } from '../../protocol/types.js'
import { statement } from '../statement.js'
import { oldestOfProject } from './page.js'

export const selectRevocation = statement(({ db }, { project, id }: { project: string; id: string }) =>
  db.selectFrom('revocations').select('id').where('id', '=', id).where('project', '=', project),
)

export const selectRevocations = oldestOfProject('revocations')

/** The revoked sources, of any provider, that have one of these ids. */
export const selectRevokedSources = statement(
  ({ each, lookUp }, { project, ids }: { project: string; ids: string[] }) => sql<Source>`
    select revocations.provider, revocations.source_id as id
    from ${each(ids, 'wanted')}
    ${lookUp('revocations', sql`revocations.project = ${project} and revocations.source_id = wanted.value`)}`,
)
