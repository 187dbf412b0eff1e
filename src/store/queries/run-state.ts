import { type RawBuilder, sql } from 'kysely'
import type { Project } from '../../protocol/types.js'
import type { Connection } from '../database.js'
import { gathered, type Wanted } from '../gather.js'
import { type Builder, first } from '../statement.js'
import type { Row } from '../tables.js'

/** A run with all of its project that bears on a decision, read in one statement. */
export type RunState = Omit<Row<'runs'>, 'seq' | 'labels' | 'createdAt'> &
  Pick<Project, 'mode' | 'epoch'> & {
    projectStatus: Project['status']
    projectVersion: number
    actorRevoked: 0 | 1
    hasRevokedSources: 0 | 1
  }

const selectRunStates = ({ lookUp }: Builder, { table }: Wanted, isWanted: RawBuilder<unknown>) => sql<RunState>`
  select wanted.asker, runs.uid, runs.project, runs.id, runs.actor, runs.origin, runs.status, runs.step_count,
    runs.discard_count, runs.refusals,
    projects.mode, projects.epoch, projects.status as project_status, projects.version as project_version,
    coalesce((select 1 from revocations where project = runs.project and actor = runs.actor limit 1), 0) as actor_revoked,
    coalesce((select 1 from revocations where project = runs.project and source_id is not null limit 1), 0)
      as has_revoked_sources
  from ${table} ${lookUp('runs', isWanted)} ${lookUp('projects', sql`projects.id = runs.project`)}`

const selectById = gathered(['project', 'id'], (builder, wanted) =>
  selectRunStates(builder, wanted, sql`runs.project = wanted.project and runs.id = wanted.id`),
)

export const findRunState = (connection: Connection, project: string, id: string): Promise<RunState | undefined> =>
  first(selectById(connection, [{ project, id }]))

const selectByUid = gathered(['uid'], (builder, wanted) => selectRunStates(builder, wanted, sql`runs.uid = wanted.uid`))

export const runStateByUid = (connection: Connection, uid: string): Promise<RunState | undefined> =>
  first(selectByUid(connection, [{ uid }]))
