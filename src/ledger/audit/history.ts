import type { Entry } from '../../protocol/facts.js'
import { leafOf } from '../../store/append.js'
import type { EntryRow } from '../../store/queries/ledger-entries.js'
import { Replay } from './replay.js'
import { type AuditFindings, nameOf } from './report.js'

/** Reads the stored entries of one run, or those of a ledger that belong to no run, in the order they were written. */
export class EntryHistory {
  readonly replay = new Replay()
  #lastIndex = -1

  constructor(private readonly findings: AuditFindings) {}

  report(row: EntryRow, what: string): void {
    this.findings.add(row.project, 'ledger_entries', `${nameOf(row)} ${what}`)
  }

  /** Checks a body against its leaf and its row. Returns nothing for one that is erased, or can't be read. */
  open(row: EntryRow): Entry | undefined {
    if (row.body === null) return undefined
    try {
      const entry = JSON.parse(row.body) as Entry
      const run = ('run' in entry && entry.run) || null
      if (leafOf(entry, row.body) !== row.leaf) this.report(row, 'has a body that does not match its leaf')
      else if (entry.project !== row.project || run !== row.run || Date.parse(entry.at) !== row.createdAt)
        this.report(row, 'is filed under another project, run or time than its body says')
      return entry
    } catch {
      this.report(row, 'has a body that is not an entry')
      return undefined
    }
  }

  add(row: EntryRow, entry: Entry): void {
    // Only these are written side by side, and so may be sealed in another order.
    if (entry.kind !== 'decision' && entry.kind !== 'member.added') {
      const index = row.leafIndex ?? Number.POSITIVE_INFINITY
      if (index < this.#lastIndex) this.report(row, 'is stored in another order than it was sealed in')
      this.#lastIndex = index
    }
    try {
      const violation = this.replay.add(entry, nameOf(row))
      if (violation) this.report(row, violation)
    } catch {
      this.report(row, 'has a body that is not an entry')
    }
  }
}
