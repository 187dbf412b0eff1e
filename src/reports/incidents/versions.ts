import { sourceKey } from '../../protocol/shapes.js'
import type { Source } from '../../protocol/types.js'
import { selectFirstVersions } from '../../store/queries/reports/sources.js'
import type { ReportContext } from '../paging.js'

const STEPS_PER_QUERY = 200

/** Which version of a source each step read. A decision names only the steps. */
export class Versions {
  readonly #known = new Map<string, Map<string, string | undefined>>()
  /** How many steps have been looked up. */
  lookUps = 0

  constructor(readonly context: ReportContext) {}

  async of(source: Source, steps: string[]): Promise<ReadonlyMap<string, string | undefined>> {
    const { store, project, deadline } = this.context
    const known = this.#known.get(sourceKey(source)) ?? new Map<string, string | undefined>()
    this.#known.set(sourceKey(source), known)
    const unknown = steps.filter((step) => !known.has(step))
    this.lookUps += unknown.length
    for (let start = 0; start < unknown.length; start += STEPS_PER_QUERY) {
      const ids = unknown.slice(start, start + STEPS_PER_QUERY)
      for (const id of ids) known.set(id, undefined)
      for (const { id, version } of await selectFirstVersions(store.reader, { ...source, project, steps: ids }))
        known.set(id, version ?? undefined)
      await deadline.pause()
    }
    return known
  }
}
