import { textSchema } from '../../../protocol/values.js'
import { type DriverContext, type Outcome, outcomes, ProviderError } from '../../driver.js'
import type { RecheckRequest } from '../../provider.js'
import { digestSource } from '../../reading/digest.js'

/** The columns that say something about a row, rather than being its content. */
export const DESCRIBING_COLUMNS = ['id', 'revision', 'allowed']

export interface Row {
  id: string | null
  revision: string | null
  /** The revision under fixed settings, which is what 0.1.0 recorded. */
  formerRevision?: string | undefined
  allowed: boolean
  /** `null` when the row's `text` is NULL. */
  size: number | null
}

const badQuery = (what: string, fix: string) =>
  new ProviderError('provider_invalid', `The provider's query ${what}.`, fix)

export const noIdColumn = () => badQuery('has a row without an id', 'Select a column "as id".')

/** Turns the rows of a query into one reading for each requested id. */
export class RowReadings {
  readonly #wantsContent: Map<string, boolean>
  readonly #readings = new Map<string, Outcome>()

  constructor(
    private readonly asked: RecheckRequest['sources'],
    private readonly context: DriverContext,
  ) {
    this.#wantsContent = new Map(asked.map(({ id, content }) => [id, content]))
  }

  /** True if the row's content is to be fetched and passed to `fill`. */
  admit({ id, revision, allowed, size }: Row): boolean {
    if (id === null) throw noIdColumn()
    // The database may take "007" for 7, or "A" for "a". Only the spelling that it returns names the row.
    if (!this.#wantsContent.has(id)) return false
    if (this.#readings.has(id)) throw badQuery('gave two rows for one id', 'Select one row for each id.')
    if (revision !== null && !textSchema.safeParse(revision).success)
      throw badQuery('gave a revision that is empty or over 1,024 bytes', 'Leave the column "revision" out.')
    const verdict = this.#withoutContent(id, allowed, size)
    this.#readings.set(id, verdict ?? outcomes.unavailable)
    return !verdict
  }

  async fill({ id, revision, formerRevision }: Row, bytes: Buffer): Promise<void> {
    const described = { id: id ?? '', revision: revision ?? undefined, formerRevision }
    this.#readings.set(described.id, await digestSource(bytes, described, this.context))
  }

  has(id: string): boolean {
    return this.#readings.has(id)
  }

  all(): Outcome[] {
    return this.asked.map(({ id }) => this.#readings.get(id) ?? outcomes.missing)
  }

  #withoutContent(id: string, allowed: boolean, size: number | null): Outcome | undefined {
    if (!allowed) return outcomes.forbidden
    if (!this.#wantsContent.get(id)) return outcomes.ok
    return size === null ? outcomes.unreadable : this.context.admit(size)
  }
}
