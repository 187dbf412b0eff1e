import { dialectOf } from '../database.js'
import type { ScrubReport } from './raw-columns.js'

/** Erases the raw scope columns. On Postgres it looks in every schema, or with `ownSchemaOnly` in the store's. */
export async function scrub(location: string, { ownSchemaOnly = false } = {}): Promise<ScrubReport> {
  if (dialectOf(location) === 'postgres') return (await import('./postgres.js')).scrubPostgres(location, ownSchemaOnly)
  return (await import('./sqlite.js')).scrubSqlite(location)
}
