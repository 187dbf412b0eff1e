import { limits } from '../../../protocol/limits.js'
import { errorCode, invalid } from '../../driver.js'
import type { RecheckRequest } from '../../provider.js'
import { bind } from './placeholders.js'
import type { Run, Settings } from './postgres-session.js'
import { declareCursor, type Rendering } from './postgres-statements.js'
import type { Row, RowReadings } from './rows.js'

/** An id that is no value of its column's type, like "abc" for an integer, fails the whole query. */
export class UnfitId {
  constructor(readonly id: string) {}
}

export const isBadValue = (error: unknown) => String(errorCode(error)).startsWith('22')

export interface Listed extends Row {
  /** Tells whether two runs gave the same revision and content. */
  digest: string
  /** The same, with dates and times left out. */
  timeless: string | null
}

export interface Execution {
  name: string
  /** The settings that the session has now. */
  settings: Settings
  rendering: Rendering
  /** The pattern of what `timeless` leaves out. */
  times?: string
}

/** One run of the provider's query. */
export class Cursor {
  rows: Listed[] = []
  /** The rows whose content was asked for and may be read. */
  wanted: Listed[] = []
  readonly #wantedIds: string[]

  constructor(
    private readonly run: Run,
    private readonly request: RecheckRequest,
    private readonly execution: Execution,
  ) {
    this.#wantedIds = request.sources.filter(({ content }) => content).map(({ id }) => id)
  }

  async open(query: string): Promise<void> {
    const { name, settings, rendering, times = '' } = this.execution
    const { text, values } = bind(query, this.request, (position) => `$${position}`)
    const mark = (offset: number) => `$${values.length + offset}`
    await this.run(declareCursor(name, text, rendering, { wantedIds: mark(1), times: mark(2), settings: mark(3) }), [
      ...values.map(({ value }) => value),
      this.#wantedIds,
      times,
      ...(rendering === 'never' ? [] : [JSON.stringify(settings)]),
    ]).catch((error) => {
      const position = isBadValue(error) ? /\$(\d+)/.exec(error.where ?? '')?.[1] : undefined
      const bound = values[Number(position) - 1]
      throw bound?.name === 'ids' ? new UnfitId(bound.value) : error
    })
  }

  /** Runs the query to its end, so that later settings have no effect on it. */
  async list(): Promise<void> {
    const [summary] = await this.run(`fetch 1 from ${this.execution.name}`)
    const rows: Listed[] = JSON.parse(summary?.body)
    if (rows.length > 2 * limits.maxGateSources) throw invalid('has rows that were not asked for')
    const wantedIds = new Set<string | null>(this.#wantedIds)
    this.rows = rows
    this.wanted = rows.filter(({ id, allowed }) => allowed && wantedIds.has(id))
  }

  /** Skips the rows that were not admitted, since no room was made for them. */
  async fetch(admitted: Set<Listed>, readings: RowReadings): Promise<void> {
    const { name } = this.execution
    const rows = this.wanted.filter(({ size }) => size !== null && size <= limits.maxSourceBytes)
    for (let next = 0; ; ) {
      const start = rows.findIndex((row, index) => index >= next && admitted.has(row))
      if (start < 0) return
      if (start > next) await this.run(`move ${start - next} in ${name}`)
      const end = rows.findIndex((row, index) => index > start && !admitted.has(row))
      next = end < 0 ? rows.length : end
      const bodies = await this.run(`fetch ${next - start} from ${name}`).raw()
      for (const [index, row] of rows.slice(start, next).entries()) {
        const body = bodies[index]?.[0]
        if (body?.length !== row.size) throw invalid('has a row of another size than it said')
        await readings.fill(row, body)
      }
    }
  }
}
