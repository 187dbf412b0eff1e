import { sql } from 'kysely'
import type { Source } from '../../protocol/types.js'
import type { Connection } from '../database.js'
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

const SOME = 20

const selectOfSource = statement(({ db }, given: Source & { project: string }) =>
  db
    .selectFrom('revocations')
    .selectAll()
    .where('project', '=', given.project)
    .where('sourceId', '=', given.id)
    .where('provider', '=', given.provider)
    .limit(SOME),
)

const selectOfActor = statement(({ db }, { project, actor }: { project: string; actor: string }) =>
  db.selectFrom('revocations').selectAll().where('project', '=', project).where('actor', '=', actor).limit(SOME),
)

/** Some of those that stand for one source or actor. */
export const selectRevocationsOf = (
  connection: Connection,
  project: string,
  target: { source: Source } | { actor: string },
) =>
  'actor' in target
    ? selectOfActor(connection, { project, ...target })
    : selectOfSource(connection, { project, ...target.source })
