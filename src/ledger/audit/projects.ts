// The entries that belong to no run: a project's settings, revocations and members, and the API keys.
import { KEYS_LEDGER } from '../../protocol/facts.js'
import type { Connection } from '../../store/database.js'
import { afterSeq, pages } from '../../store/pages.js'
import { BEFORE_ALL, type Cells, selectAllKeys, selectRows } from '../../store/queries/ledger-audit.js'
import { type EntryRow, selectEntriesOfProject } from '../../store/queries/ledger-entries.js'
import { memberId } from '../../store/queries/members.js'
import type { Row } from '../../store/tables.js'
import { compare } from './compare.js'
import type { Decisions } from './decisions.js'
import { EntryHistory } from './history.js'
import type { TableName } from './projection.js'
import type { AuditFindings } from './report.js'

const PAGE_SIZE = 500

const digestIn = (leaf: string): string => /"digest":"(\w+)"/.exec(leaf)?.[1] ?? leaf

class ProjectHistory extends EntryHistory {
  /** Entries without a body, by its digest, until a `revocation.erased` entry explains the loss. */
  readonly #bodiless = new Map<string, EntryRow>()
  /** Lifted revocations whose start is not known, by id. */
  readonly #lifted = new Map<string, EntryRow>()

  read(row: EntryRow): void {
    const entry = this.open(row)
    if (row.body === null) {
      if (this.#bodiless.has(digestIn(row.leaf))) this.report(row, 'repeats an earlier entry')
      this.#bodiless.set(digestIn(row.leaf), row)
    } else if (entry?.kind === 'revocation.erased') {
      const wasAdded = this.#bodiless.get(entry.digest)?.leaf.endsWith('"kind":"revocation.added"}')
      if (wasAdded && this.#lifted.delete(entry.id)) this.#bodiless.delete(entry.digest)
      else this.report(row, 'erases something other than a lifted revocation')
    } else if (entry?.kind === 'revocation.removed' && !this.replay.tables.get('revocations', entry.id)) {
      if (this.#lifted.has(entry.id)) this.report(row, 'repeats an earlier entry')
      this.#lifted.set(entry.id, row)
    } else if (entry) this.add(row, entry)
  }

  end(): void {
    for (const row of this.#bodiless.values()) this.report(row, 'has lost its body, and no erasure says so')
    for (const row of this.#lifted.values()) this.report(row, 'lifts a revocation that does not stand')
  }
}

export async function auditProject(view: Connection, findings: AuditFindings, decisions: Decisions, project: string) {
  const history = new ProjectHistory(findings)
  const { tables } = history.replay
  const first = { project, after: BEFORE_ALL, limit: PAGE_SIZE }
  for await (const rows of pages(view, selectEntriesOfProject, first, afterSeq)) {
    for (const row of rows) history.read(row)
    decisions.takeFrom(tables)
    await decisions.compareWaiting()
  }
  history.end()
  const check = (table: TableName, stored: Cells[]) => compare(findings, table, tables.rows(table).values(), stored)
  check('projects', await selectRows(view, 'projects', 'id', [project]))
  check('revocations', await selectRows(view, 'revocations', 'project', [project]))
  const members = (await selectRows(view, 'members', 'project', [project])) as Row<'members'>[]
  check('members', members)
  for (const member of members)
    if (memberId(member) !== member.id) findings.add(project, 'members', `row ${member.id} names another actor`)
  check('apiKeys', project === KEYS_LEDGER ? await selectAllKeys(view, {}) : [])
  if (project !== KEYS_LEDGER && !tables.get('projects', project))
    findings.add(project, 'ledger_entries', 'no entry creates the project')
}
