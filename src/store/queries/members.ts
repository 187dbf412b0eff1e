import { type RawBuilder, sql } from 'kysely'
import { sha256 } from '../../protocol/digest.js'
import { type Builder, statement } from '../statement.js'
import type { Row } from '../tables.js'

/** A hash, so that an audit notices a link that was changed to another name. */
export const memberId = ({ project, actor, salt }: Omit<Row<'members'>, 'id'>): string =>
  `mem_${sha256(JSON.stringify([project, actor, salt])).slice(0, 32)}`

/** It has no `actor` once that is erased, and no `id` until a decision has named it. */
export type Member = { id: string | null; actor: string | null; isRevoked: 0 | 1 }

function listOfMembers({ dialect, jsonObject }: Builder, members: RawBuilder<unknown>): RawBuilder<string> {
  const revocation = 'select 1 from revocations where project = runs.project and actor = member.actor limit 1'
  const each = jsonObject({ id: 'member.id', actor: 'member.actor', isRevoked: `coalesce((${revocation}), 0)` })
  const joined = dialect === 'sqlite' ? sql`group_concat(${each})` : sql`string_agg(${each}, ',')`
  return sql`(select '[' || ${joined} || ']' from (${members}) as member)`
}

/** For a query over `runs`: JSON of the members that have these names, or null if there are none. */
export const membersNamed = (builder: Builder, names: RawBuilder<unknown>) =>
  listOfMembers(
    builder,
    sql`select named.value as actor, (select min(id) from members where actor = named.value and project = runs.project) as id
      from ${builder.each(names, 'named')}`,
  )

/** The same by ids. */
export const membersWithIds = (builder: Builder, ids: RawBuilder<unknown>) =>
  listOfMembers(
    builder,
    sql`select bound.value as id, (select actor from members where id = bound.value) as actor
      from ${builder.each(ids, 'bound')}`,
  )

export const selectMembers = statement(
  ({ each, lookUp }, { ids }: { ids: string[] }) => sql<{ id: string; actor: string }>`
    select members.id, members.actor from ${each(ids, 'wanted')} ${lookUp('members', sql`members.id = wanted.value`)}`,
)

export const selectMemberIds = statement(({ db }, { project, actor }: { project: string; actor: string }) =>
  db.selectFrom('members').select('id').where('actor', '=', actor).where('project', '=', project),
)
