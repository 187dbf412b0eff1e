// Loads a lineage page by page, so that no query keeps the event loop for long, and stops at the deadline.
import { limits } from '../../protocol/limits.js'
import type { Reason } from '../../protocol/types.js'
import type { Deadline } from '../../runtime/deadline.js'
import type { Connection } from '../../store/database.js'
import {
  type LineageStep,
  type PageSize,
  type Recorded,
  type Stretch,
  selectAncestorUids,
  selectAncestry,
} from '../../store/queries/lineage.js'
import { FIRST_PAGE } from '../../store/queries/run-state.js'
import type { StepRow } from '../../store/queries/steps.js'
import type { RequestContext } from '../request/context.js'
import { Lineage } from './lineage.js'

export const MAX_USES = 10 * limits.maxGateSteps

const PAGES_AT_ONCE = 6

/** A step with more edges or receipts than a page allows is loaded again, in a page with fewer steps. */
const PAGE_SIZES: PageSize[] = [
  FIRST_PAGE,
  { steps: 48, edges: 1280, receipts: 1280 },
  { steps: 1, edges: MAX_USES + 1, receipts: limits.maxGateReceipts + 2 },
]

/** A lineage is never cut short: one that is too large, or takes too long, is refused whole. */
export class LineageNotLoaded extends Error {
  constructor(readonly reason: Reason) {
    super(reason.detail)
  }
}

export const overLimit = (limit: string): Reason => ({
  code: 'limit_exceeded',
  detail: `The lineage is over the limit of ${limit}.`,
})

interface Options {
  deadline?: Deadline
  /** Leaves out the receipts, and takes any number of steps. */
  edgesOnly?: boolean
}

/** The steps of one run: which ordinals have been seen, and up to which one a watermark needs them all. */
interface RunProgress {
  seen: Set<number>
  through: number
  needed: number
}

/** Loads steps with all their ancestors. A run's discarded steps come along with a watermark, though it may not cover them. */
export class LineageLoader {
  readonly #steps = new Map<string, LineageStep>()
  /** For each page size, the uids to load with it. */
  readonly #missing = PAGE_SIZES.map(() => new Set<string>())
  readonly #runs = new Map<string, RunProgress>()
  readonly #unfinishedRuns = new Set<string>()
  #uses = 0
  #receipts = 0
  #stepsPerPage = FIRST_PAGE.steps

  constructor(
    private readonly connection: Connection,
    private readonly options: Options = {},
  ) {}

  needSteps(uids: Iterable<string>): this {
    for (const uid of uids) if (!this.#steps.has(uid)) this.#missing[0]?.add(uid)
    return this
  }

  needRun(run: string, throughOrdinal: number): this {
    const progress = this.#progressOf(run)
    if (throughOrdinal > progress.needed) this.#unfinishedRuns.add(run)
    progress.needed = Math.max(progress.needed, throughOrdinal)
    return this
  }

  /** Takes a page that was loaded with `PAGE_SIZES[size]`. */
  addPage(page: LineageStep[], size = 0): this {
    const { edges, receipts } = PAGE_SIZES[size] as PageSize
    for (const step of page) {
      if (this.#steps.has(step.uid)) continue
      this.#progressOf(step.run).seen.add(step.ordinal)
      this.#missing[0]?.delete(step.uid)
      const isCut = step.uses.length >= edges || step.recorded.length >= receipts
      const wider = isCut && this.#missing[size + 1]
      if (wider) wider.add(step.uid)
      else this.#addStep(step, isCut)
    }
    return this
  }

  async load(): Promise<Lineage> {
    const { deadline } = this.options
    for (let next = this.#nextPage(); next; next = this.#nextPage()) {
      await deadline?.pause()
      if (deadline?.passed) throw new LineageNotLoaded(deadline.reason)
      const { seeds, size, steps } = next
      const bounds = { ...(PAGE_SIZES[size] as PageSize), steps, ...(this.options.edgesOnly && { receipts: 0 }) }
      if (size === 0 && seeds.uids && (await this.#loadSideBySide(seeds.uids, bounds))) continue
      const page = await selectAncestry(this.connection, seeds, bounds)
      // Each page walks anew from its seeds. If it met mostly known steps, the next must reach further.
      const known = page.filter(({ uid }) => this.#steps.has(uid)).length
      if (known > this.#stepsPerPage / 2) this.#stepsPerPage *= 2
      this.addPage(page, size)
    }
    return new Lineage(this.#steps.values())
  }

  /** Each page of a long chain would have to wait for the one before. Postgres can work on several, given their uids. */
  async #loadSideBySide(seeds: string[], bounds: PageSize): Promise<boolean> {
    if (this.connection.dialect !== 'postgres' || this.#steps.size < FIRST_PAGE.steps) return false
    const reached = await selectAncestorUids(this.connection, { uids: seeds, limit: PAGES_AT_ONCE * FIRST_PAGE.steps })
    const unknown = reached.map(({ uid }) => uid).filter((uid) => !this.#steps.has(uid))
    if (unknown.length < FIRST_PAGE.steps) return false
    const pages: string[][] = []
    while (unknown.length > 0) pages.push(unknown.splice(0, FIRST_PAGE.steps))
    await Promise.all(
      pages.map(async (uids) =>
        this.addPage(await selectAncestry(this.connection, { uids }, { ...bounds, steps: uids.length })),
      ),
    )
    return true
  }

  /** Seeds come first in a page, so one that is not in its page does not exist. */
  #nextPage(): { seeds: { uids?: string[]; stretch?: Stretch }; size: number; steps: number } | undefined {
    const stretch = this.#nextStretch()
    if (stretch) return { seeds: { stretch }, size: 0, steps: stretch.through - stretch.after }
    const size = this.#missing.findIndex((uids) => uids.size > 0)
    const missing = this.#missing[size]
    if (!missing) return undefined
    const uids = [...missing].slice(0, PAGE_SIZES[size]?.steps)
    for (const uid of uids) missing.delete(uid)
    return { seeds: { uids }, size, steps: size === 0 ? this.#stepsPerPage : uids.length }
  }

  #nextStretch(): Stretch | undefined {
    for (const run of this.#unfinishedRuns) {
      const progress = this.#progressOf(run)
      while (progress.seen.has(progress.through + 1)) progress.through++
      const after = progress.through
      if (after < progress.needed) {
        progress.through = Math.min(progress.needed, after + FIRST_PAGE.steps)
        return { run, after, through: progress.through }
      }
      this.#unfinishedRuns.delete(run)
    }
    return undefined
  }

  #progressOf(run: string): RunProgress {
    const progress = this.#runs.get(run) ?? { seen: new Set(), through: 0, needed: 0 }
    this.#runs.set(run, progress)
    return progress
  }

  #addStep(step: LineageStep, isCut: boolean): void {
    this.#steps.set(step.uid, step)
    this.#uses += step.uses.length
    if (step.discardNo === null) this.#receipts += step.recorded.length
    if (this.#receipts > limits.maxGateReceipts) throw new LineageNotLoaded(overLimit('500,000 receipts'))
    const hasTooManySteps = !this.options.edgesOnly && this.#steps.size > limits.maxGateSteps
    if (isCut || hasTooManySteps || this.#uses >= MAX_USES)
      throw new LineageNotLoaded(overLimit('100,000 steps or 1,000,000 uses'))
    for (const edge of step.uses) {
      if ('throughStep' in edge) this.needRun(step.run, edge.throughStep)
      else if ('parent' in edge && !this.#steps.has(edge.parent)) this.#missing[0]?.add(edge.parent)
    }
  }
}

/** All that a step and its ancestors have recorded. */
export async function sourcesUnder({ store, deadline }: RequestContext, { uid, run }: StepRow): Promise<Recorded[]> {
  const { graph } = await new LineageLoader(store.reader, { deadline }).needSteps([uid]).load()
  return graph.covered(run, [{ parent: uid }]).flatMap(({ recorded }) => recorded)
}
