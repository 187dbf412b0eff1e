import { snakeCase } from '../../store/database.js'
import type { Cells } from '../../store/queries/ledger-audit.js'
import { type Expected, keyOf, type TableName } from './projection.js'
import type { AuditFindings } from './report.js'

function describe(table: TableName, row: Cells): string {
  const key = keyOf(table, row)
  return row.id === undefined || row.id === key ? `row ${key}` : `row ${row.id} (${key})`
}

export function reportExtra(findings: AuditFindings, table: TableName, row: Cells): void {
  const project = table === 'projects' ? row.id : row.project
  findings.add(project?.toString(), snakeCase(table), `${describe(table, row)} is in no entry of the ledger`)
}

/** Reports rows that are extra, missing or changed, by their keys and columns. It prints no other stored value. */
export function compare(
  findings: AuditFindings,
  table: TableName,
  expected: Iterable<Expected>,
  stored: Cells[],
): void {
  const unseen = new Map([...expected].map((wanted) => [keyOf(table, wanted.row), wanted]))
  const report = ({ project, row }: Expected, what: string) =>
    findings.add(project, snakeCase(table), `${describe(table, row)} ${what}`)
  for (const row of stored) {
    const key = keyOf(table, row)
    const wanted = unseen.get(key)
    if (!wanted) {
      reportExtra(findings, table, row)
      continue
    }
    unseen.delete(key)
    const changed = Object.keys(wanted.row).filter((column) => row[column] !== wanted.row[column])
    if (changed.length > 0) report(wanted, `differs from ${wanted.entry} in ${changed.map(snakeCase).join(', ')}`)
  }
  for (const wanted of unseen.values()) report(wanted, `of ${wanted.entry} is missing`)
}
