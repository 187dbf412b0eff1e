import type { Edge } from '../../protocol/facts.js'
import { LineageGraph } from '../../runmgr/lineage/lineage.js'
import { type LineageStep, selectAncestry } from '../../store/queries/lineage.js'
import { selectEditors } from '../../store/queries/reports/records.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { ReportContext } from '../paging.js'

const NEWEST_STEPS = 2000
const MAX_STEPS = 5000
const AT_ONCE = 250
const SIZE = { edges: 300, receipts: 0 }

/** Where gates enter a lineage: by their uses, and by the ids of the steps that they are for. */
export interface Roots {
  uses: Edge[]
  ids: string[]
}

/** A run's newest steps as they are today, and the others that its denials name, up to a bound. */
export class RunSteps {
  readonly #byId = new Map<string, LineageStep>()
  readonly #asked = new Set<string>()
  #graph: LineageGraph | undefined
  #hasNewest = false
  isCut = false

  constructor(
    private readonly context: ReportContext,
    private readonly run: RunState,
  ) {}

  get(id: string): LineageStep | undefined {
    return this.#byId.get(id)
  }

  async load(ids: string[]): Promise<void> {
    const { store, project } = this.context
    if (!this.#hasNewest) await this.#loadNewest()
    const unknown = [...new Set(ids)].filter((id) => !this.#byId.has(id) && !this.#asked.has(id))
    const wanted = unknown.slice(0, Math.max(0, MAX_STEPS - Math.max(this.#byId.size, this.#asked.size)))
    this.isCut ||= wanted.length < unknown.length
    while (wanted.length > 0) {
      const some = wanted.splice(0, AT_ONCE)
      for (const id of some) this.#asked.add(id)
      await this.#add(await selectAncestry(store.reader, { project, ids: some }, { ...SIZE, steps: some.length }))
    }
  }

  /** A gate may use steps of other runs that none of this run does. */
  async loadUsed(uses: Edge[]): Promise<void> {
    const known = new Set([...this.#byId.values()].map(({ uid }) => uid))
    const uids = uses.flatMap((edge) => ('parent' in edge && !known.has(edge.parent) ? edge.parent : []))
    if (uids.length > 0 && known.size < MAX_STEPS)
      await this.#add(await selectAncestry(this.context.store.reader, { uids }, { ...SIZE, steps: AT_ONCE }))
  }

  /** The ids of the loaded steps that a gate over these roots covers. */
  under({ uses, ids }: Roots): Set<string> {
    this.#graph ??= new LineageGraph(this.#byId.values())
    const own = ids.flatMap((id) => this.get(id) ?? []).map(({ uid }) => ({ parent: uid }))
    return new Set(this.#graph.covered(this.run.uid, [...uses, ...own]).map(({ id }) => id))
  }

  /** As `under` for one step, but not past a step that rereads or edits, where a change may be excused. */
  async unexcusedUnder(id: string): Promise<Set<string>> {
    const steps = [...this.under({ uses: [], ids: [id] })].flatMap((each) => this.get(each) ?? [])
    const editors = await selectEditors(this.context.store.reader, { uids: steps.map(({ uid }) => uid) })
    const edited = new Set(editors.map(({ uid }) => uid))
    const cut = new Set([...edited, ...steps.flatMap(({ uid, onChange }) => (onChange ? uid : []))])
    const isReached = this.#graph?.covers(this.run.uid, [{ parent: this.get(id)?.uid ?? '' }], cut)
    return new Set(steps.filter(({ uid }) => isReached?.(uid) && !edited.has(uid)).map((step) => step.id))
  }

  async #loadNewest(): Promise<void> {
    const { uid: run, stepCount } = this.run
    this.#hasNewest = true
    for (let through = stepCount; through > Math.max(0, stepCount - NEWEST_STEPS); through -= AT_ONCE) {
      const stretch = { run, after: through - AT_ONCE, through }
      await this.#add(await selectAncestry(this.context.store.reader, { stretch }, { ...SIZE, steps: 2 * AT_ONCE }))
    }
  }

  async #add(page: LineageStep[]): Promise<void> {
    for (const step of page) this.#byId.set(step.id, step)
    this.#graph = undefined
    await this.context.deadline.pause()
  }
}
