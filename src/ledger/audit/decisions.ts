// A run may have millions of decisions, and none ever changes. So they are compared as they come, and only counted.
import type { Connection } from '../../store/database.js'
import { afterSeq, pages, rowsOf } from '../../store/pages.js'
import {
  BEFORE_ALL,
  selectDecisionCount,
  selectDecisionIds,
  selectDecisionRuns,
  selectRows,
} from '../../store/queries/ledger-audit.js'
import { selectEntriesOfProject, selectEntriesOfRun } from '../../store/queries/ledger-entries.js'
import { compare, reportExtra } from './compare.js'
import type { Expected, Projection } from './projection.js'
import { type AuditFindings, nameOf } from './report.js'

const PAGE_SIZE = 500

export class Decisions {
  #waiting: Expected[] = []
  #found = 0

  constructor(
    readonly view: Connection,
    readonly findings: AuditFindings,
  ) {}

  takeFrom(tables: Projection): void {
    const rows = tables.rows('decisions')
    this.#waiting.push(...rows.values())
    rows.clear()
  }

  async compareWaiting(): Promise<void> {
    const expected = this.#waiting
    if (expected.length === 0) return
    this.#waiting = []
    const seen = new Set<unknown>()
    for (const { row, project, entry } of expected) {
      if (seen.has(row.id)) this.findings.add(project, 'ledger_entries', `${entry} repeats decision ${row.id}`)
      seen.add(row.id)
    }
    const stored = await selectRows(this.view, 'decisions', 'id', [...seen].map(String))
    this.#found += stored.length
    compare(this.findings, 'decisions', expected, stored)
  }

  /** Only when the count is off is the ledger read again, to name the rows. */
  async findExtra(): Promise<void> {
    const [{ count = 0 } = {}] = await selectDecisionCount(this.view, {})
    if (count === this.#found) return
    const before = this.findings.count
    for (const { project, run } of await selectDecisionRuns(this.view, {})) await this.#findExtraIn(project, run)
    if (this.findings.count > before) return
    this.findings.add(undefined, 'decisions', `has ${count} rows, and the ledger accounts for ${this.#found}`)
  }

  async #findExtraIn(project: string, run: string | null): Promise<void> {
    const ids = new Set((await selectDecisionIds(this.view, { project, run: run ?? '' })).map(({ id }) => id))
    const recorded = new Set<string>()
    const window = { after: BEFORE_ALL, limit: PAGE_SIZE }
    const entries =
      run === null
        ? pages(this.view, selectEntriesOfProject, { project, ...window }, afterSeq)
        : pages(this.view, selectEntriesOfRun, { run, ...window }, afterSeq)
    for await (const row of rowsOf(entries)) {
      const id = /"id":"([^"]+)","kind":"decision"/.exec(row.body ?? '')?.[1]
      if (id === undefined) continue
      if (recorded.has(id)) this.findings.add(project, 'ledger_entries', `${nameOf(row)} repeats decision ${id}`)
      recorded.add(id)
    }
    for (const id of ids) if (!recorded.has(id)) reportExtra(this.findings, 'decisions', { id, project })
  }
}
