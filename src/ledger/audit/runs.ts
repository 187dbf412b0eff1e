// Replays run after run, and compares their rows with the result. Memory grows with the largest run's steps alone.
import type { Entry } from '../../protocol/facts.js'
import type { Connection } from '../../store/database.js'
import { pages } from '../../store/pages.js'
import {
  BEFORE_ALL,
  type Cells,
  selectAllErasures,
  selectEntriesByRun,
  selectRows,
} from '../../store/queries/ledger-audit.js'
import type { EntryRow } from '../../store/queries/ledger-entries.js'
import { compare } from './compare.js'
import type { Decisions } from './decisions.js'
import { EntryHistory } from './history.js'
import type { TableName } from './projection.js'
import type { AuditFindings } from './report.js'

const PAGE_SIZE = 500

class RunHistory extends EntryHistory {
  /** Whether its rows can be compared with its entries. */
  isComparable = true
  #count = 0
  #firstWithBody: EntryRow | undefined
  #firstWithout: EntryRow | undefined
  #last: { row: EntryRow; entry: Entry | undefined } | undefined

  constructor(
    findings: AuditFindings,
    readonly first: EntryRow & { run: string },
    /** Its records are still being deleted. */
    readonly isBeingErased: boolean,
  ) {
    super(findings)
  }

  read(row: EntryRow): void {
    const entry = this.open(row)
    this.#count++
    this.#last = { row, entry }
    if (row.project !== this.first.project) this.report(row, 'is filed under another project than its run')
    if (row.body === null) this.#firstWithout ??= row
    else this.#firstWithBody ??= row
    if (entry && !this.#firstWithout && !this.isBeingErased) this.add(row, entry)
  }

  /** A body may be gone only if the run's last entry says so, and counts it. */
  end(): void {
    const { row = this.first, entry } = this.#last ?? {}
    if (entry?.kind !== 'run.erased') {
      if (this.#firstWithout) this.report(this.#firstWithout, 'has lost its body, and no erasure says so')
      if (this.isBeingErased) this.report(row, 'is the last of a run that is listed in erasures, but was not erased')
      this.isComparable = !this.#firstWithout && !this.isBeingErased
      return
    }
    if (entry.entries !== this.#count - 1) this.report(row, `erased ${entry.entries} entries, not ${this.#count - 1}`)
    if (!this.isBeingErased && this.#firstWithBody && this.#firstWithBody !== row)
      this.report(this.#firstWithBody, 'still has its body, though its run was erased')
  }
}

function checkStepOrder(findings: AuditFindings, steps: Cells[]): void {
  const lastSeq = new Map<unknown, number>()
  for (const { run, seq, id, project } of steps.toSorted((a, b) => Number(a.ordinal) - Number(b.ordinal))) {
    if (Number(seq) < (lastSeq.get(run) ?? BEFORE_ALL))
      findings.add(String(project), 'steps', `row ${id} comes before an older step of its run`)
    lastSeq.set(run, Number(seq))
  }
}

async function compareRuns(view: Connection, findings: AuditFindings, histories: RunHistory[]): Promise<void> {
  const comparable = histories.filter(({ isComparable }) => isComparable)
  const check = async (table: TableName, column: string, values: string[]) => {
    const stored = values.length > 0 ? await selectRows(view, table, column, values) : []
    const expected = comparable.flatMap(({ replay }) => [...replay.tables.rows(table).values()])
    compare(findings, table, expected, stored)
    return stored
  }
  const uidsOf = (runs: RunHistory[]) => runs.map(({ first }) => first.run)
  await check('runs', 'uid', uidsOf(comparable))
  const steps = await check('steps', 'run', uidsOf(comparable.filter(({ isBeingErased }) => !isBeingErased)))
  checkStepOrder(findings, steps)
  const replayed = comparable.flatMap(({ replay }) => [...replay.tables.rows('steps').keys()])
  const uids = [...new Set([...replayed, ...steps.map(({ uid }) => String(uid))])]
  for (const table of ['edges', 'contextManifests', 'receipts', 'writes', 'mutations'] as const)
    await check(table, 'step', uids)
}

/** Returns how many runs there were. */
export async function auditRuns(view: Connection, findings: AuditFindings, decisions: Decisions): Promise<number> {
  const beingErased = new Set((await selectAllErasures(view, {})).map(({ run }) => run))
  let current: RunHistory | undefined
  let count = 0

  async function finish(ended: RunHistory[]): Promise<void> {
    for (const history of ended) history.end()
    count += ended.length
    await compareRuns(view, findings, ended)
    await decisions.compareWaiting()
  }

  const first = { run: '', seq: BEFORE_ALL, limit: PAGE_SIZE }
  for await (const rows of pages(view, selectEntriesByRun, first, ({ run, seq }) => ({ run, seq }))) {
    const ended: RunHistory[] = []
    for (const row of rows) {
      if (current?.first.run !== row.run) {
        if (current) ended.push(current)
        current = new RunHistory(findings, row, beingErased.has(row.run))
      }
      current.read(row)
      decisions.takeFrom(current.replay.tables)
    }
    await finish(ended)
  }
  if (current) await finish([current])
  return count
}
