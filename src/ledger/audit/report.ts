import type { EntryRow } from '../../store/queries/ledger-entries.js'

export const MAX_FINDINGS = 1000

export interface AuditFinding {
  /** Absent for a row that belongs to no known ledger. */
  project?: string | undefined
  table: string
  /** Names the entry and the row. */
  detail: string
}

/** An unsealed entry has no index yet. */
export const nameOf = ({ leafIndex, seq }: Pick<EntryRow, 'leafIndex' | 'seq'>): string =>
  leafIndex === null ? `unsealed entry (seq ${seq})` : `entry ${leafIndex}`

export class AuditFindings {
  /** The first 1,000. */
  readonly listed: AuditFinding[] = []
  count = 0

  add(project: string | undefined, table: string, detail: string): void {
    if (this.count++ < MAX_FINDINGS) this.listed.push({ project, table, detail })
  }
}
