import type { DriverContext, Outcome } from '../../driver.js'
import type { RecheckRequest } from '../../provider.js'
import { Cursor, type Execution, isBadValue, type Listed, UnfitId } from './postgres-cursor.js'
import { type Run, type Settings, TEXT_SETTINGS, useSettings } from './postgres-session.js'
import type { Rendering } from './postgres-statements.js'
import { RowReadings } from './rows.js'

const MONTH_OR_DAY = `january february march april may june july august september october november december
  monday tuesday wednesday thursday friday saturday sunday`
  .split(/\s+/)
  .map((name) => `${name}|${name.slice(0, 3)}`)
  .join('|')

/** Dates and times as a query may write them, in the syntax of Postgres's regular expressions. */
const TIMES = [
  String.raw`\d+[-/]\d+([-/]\d+)?|\d+\.\d+\.\d+`,
  String.raw`\d+:\d\d(:\d\d(\.\d+)?)?( ?[+-]\d\d(:?\d\d)*)?( ?[ap]m\M)?( [a-z]{3,5}\M)?`,
  String.raw`(\d+[a-z]{0,2}\.? +)?\m(${MONTH_OR_DAY})\M[ ,]*(\d+[a-z]{0,2}\M[ ,]*)?(\d{4})?`,
].join('|')

/** With these functions, any number may be a piece of a time. */
const timesIn = (query: string) =>
  /\b(extract|date_part|to_char)\s*\(/i.test(query) ? String.raw`${TIMES}|[+-]?\d+|\m[ap]m\M` : TIMES

/**
 * The rows of one request. Policies and conditions depend on the session's time zone and styles, and so does text that
 * the query itself formats. Rights come from a run with the database's own settings, and text from one with fixed ones.
 */
export class Selection {
  readonly #rights: Cursor
  readonly #cursors: Cursor[]
  #fixedRows = new Map<string | null, Listed>()

  constructor(
    private readonly run: Run,
    private readonly query: string,
    private readonly request: RecheckRequest,
    private readonly own: Settings,
  ) {
    this.#rights = new Cursor(run, request, { name: 'own_rows', settings: own, rendering: 'for values' })
    this.#cursors = [this.#rights]
  }

  async open(): Promise<void> {
    // For most rows the settings make no difference, and this run only shows that.
    if (this.request.sources.some(({ content }) => content)) {
      const { wanted } = await this.#try({ name: 'trial_rows', settings: TEXT_SETTINGS, rendering: 'never' })
      this.#fixedRows = new Map(wanted.map((row) => [row.id, row]))
      await this.run('rollback to attempt')
    }
    await this.#rights.open(this.query)
  }

  async read(context: DriverContext): Promise<Outcome[]> {
    await this.#rights.list()
    const replacements = await this.#fixedTexts()
    const readings = new RowReadings(this.request.sources, context)
    const rows = this.#rights.rows.map((row) => replacements.get(row) ?? row)
    for (const row of rows) row.formerRevision = this.#fixedRows.get(row.id)?.revision ?? undefined
    const admitted = new Set(rows.filter((row) => readings.admit(row)))
    if (admitted.size > 0) await context.hold([...admitted].reduce((sum, { size }) => sum + (size ?? 0), 0))
    for (const cursor of this.#cursors) await cursor.fetch(admitted, readings)
    return readings.all()
  }

  /** For each row in which the query wrote a value by the database's settings, that row as the fixed ones write it. */
  async #fixedTexts(): Promise<Map<Listed, Listed>> {
    const replacements = new Map<Listed, Listed>()
    const differing = this.#rights.wanted.filter(({ id, digest }) => this.#fixedRows.get(id)?.digest !== digest)
    if (differing.length === 0) return replacements

    // In UTC a mask may lift, or another version be current. So a text counts only if it differs in its times alone.
    const local = await this.#rerun('local_rows', { ...TEXT_SETTINGS, TimeZone: this.own.TimeZone }, 'for values')
    const adopt = (candidates: Map<string | null, Listed>) => {
      for (const row of differing) {
        const candidate = candidates.get(row.id)
        if (candidate && candidate.timeless === local.get(row.id)?.timeless && !replacements.has(row))
          replacements.set(row, candidate)
      }
    }
    adopt(await this.#rerun('fixed_rows', TEXT_SETTINGS, 'never'))
    // A right that holds in the database's zone may have ended in UTC, so that the row was not among those.
    if (replacements.size < differing.length) adopt(await this.#rerun('mixed_rows', this.own, 'for expressions'))
    return replacements
  }

  async #rerun(name: string, settings: Settings, rendering: Rendering): Promise<Map<string | null, Listed>> {
    const cursor = await this.#try({ name, settings, rendering, times: timesIn(this.query) })
    this.#cursors.push(cursor)
    return new Map(cursor.wanted.map((row) => [row.id, row]))
  }

  /** The cursor is empty if the query meets a value, like 31/12/2030, that these settings reject. */
  async #try(execution: Execution): Promise<Cursor> {
    const cursor = new Cursor(this.run, this.request, execution)
    await this.run('savepoint attempt')
    try {
      await this.run(`select ${useSettings('$1')}`, [JSON.stringify(execution.settings)])
      await cursor.open(this.query)
      await cursor.list()
    } catch (error) {
      if (!isBadValue(error) && !(error instanceof UnfitId)) throw error
      await this.run('rollback to attempt')
    }
    return cursor
  }
}
