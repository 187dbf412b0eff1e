import { sql } from 'kysely'
import type { Attempt } from '../../protocol/types.js'
import { statement } from '../statement.js'

export interface AttemptSummary extends Pick<Attempt, 'delivery'> {
  step: string
  /** JSON of `[provider, id, sourceHash]` for each source that it included whole. */
  included: string
}

export const selectAttemptSummaries = statement(
  ({ dialect, each, lookUp, jsonArray }, { steps }: { steps: string[] }) => sql<AttemptSummary>`
    select context_manifests.step, context_manifests.delivery, '[' || coalesce((
      select ${sql.raw(dialect === 'sqlite' ? 'group_concat' : 'string_agg')}(${jsonArray('provider, source_id, source_hash')}, ',')
      from receipts where step = context_manifests.step and record = context_manifests.record
        and kind = 'included' and range_start is null
    ), '') || ']' as included
    from ${each(steps, 'wanted')} ${lookUp('context_manifests', sql`context_manifests.step = wanted.value`)}`,
)

/** Those of `runs` that are this actor's. */
export const selectRunsOfActor = statement(
  ({ each, lookUp }, { runs, actor }: { runs: string[]; actor: string }) => sql<{ uid: string }>`
    select runs.uid from ${each(runs, 'wanted')} ${lookUp('runs', sql`runs.uid = wanted.value`)} where runs.actor = ${actor}`,
)
