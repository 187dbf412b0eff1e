// Chooses the entries of a step's bundle.
import { Problem } from '../protocol/errors.js'
import type { DecisionFact, Entry } from '../protocol/facts.js'
import type { SealedEntry } from '../protocol/ledger.js'
import type { Connection } from '../store/database.js'
import { afterSeq, pages } from '../store/pages.js'
import { selectEntriesOfRun } from '../store/queries/ledger-entries.js'
import { selectStepsByUid } from '../store/queries/steps.js'
import { damaged } from './stored-tree.js'
import { discardOf, isUnder, type StepHistory, Trace } from './verify/trace.js'

const PAGE_SIZE = 200
const MAX_ENTRIES = 20_000
const MAX_LOADED_BYTES = 128 * 1024 * 1024
/** A step may be used without end, so only the newest of those decisions go into its bundle. */
const MAX_LATER_USES = 1000

const isDecision = ({ leaf }: SealedEntry): boolean => leaf.endsWith('"kind":"decision"}')

const tooLarge = () =>
  new Problem(
    'too_large',
    'The bundle is over the limit of 20,000 entries, or its runs over 128 MiB. Read the ledger with ledger/entries.',
  )

function isUseOf(step: StepHistory, { run, details }: DecisionFact): boolean {
  return details.uses.some((edge) =>
    'parent' in edge
      ? edge.parent === step.start.step
      : 'throughStep' in edge && run === step.start.run && isUnder(step, edge),
  )
}

/** Reads the first `size` entries of one ledger. */
export class BundleReader {
  readonly #trace = new Trace()
  readonly #loaded = new Map<Entry, SealedEntry>()
  readonly #runs = new Set<string>()
  #loadedBytes = 0

  constructor(
    readonly connection: Connection,
    readonly ledger: { project: string; size: number },
    readonly signal: AbortSignal,
  ) {}

  /** The lineage's records, its runs' starts and ends, its decisions, and its runs' decisions that used the step. */
  async entriesFor(uid: string): Promise<SealedEntry[]> {
    await this.#loadLineage(uid)
    const subject = this.#trace.get(uid)
    if (!subject) throw damaged(this.ledger.project, 'it has no entry for the step')
    const { lineage, passedOver } = this.#trace
    const wanted = new Set<Entry | undefined>([...lineage].flatMap(({ records }) => records))
    for (const step of passedOver) wanted.add(step.start).add(discardOf(step))
    const entries = [...this.#loaded].flatMap(([entry, sealed]) =>
      wanted.has(entry) || entry.kind === 'run.started' || entry.kind === 'run.closed' ? sealed : [],
    )
    const all = entries.concat(await this.#decisions(subject))
    if (all.length > MAX_ENTRIES) throw tooLarge()
    return all.sort((a, b) => a.index - b.index)
  }

  async #loadLineage(uid: string): Promise<void> {
    for (let uids = [uid]; uids.length > 0; uids = this.#trace.follow(uids)) {
      const runs = new Set((await selectStepsByUid(this.connection, { uids })).map(({ run }) => run))
      const unread = [...runs].filter((run) => !this.#runs.has(run))
      // What is still unknown has been erased. The bundle lacks it, and a verifier says so.
      if (unread.length === 0) return
      for (const run of unread) {
        this.#runs.add(run)
        for await (const sealed of this.#entriesOf(run)) {
          if (isDecision(sealed)) continue
          const entry = JSON.parse(sealed.body) as Entry
          this.#trace.add(entry)
          this.#loaded.set(entry, this.#count(sealed))
        }
      }
    }
  }

  async #decisions(subject: StepHistory): Promise<SealedEntry[]> {
    const ids = new Set([...this.#trace.lineage].map(({ start }) => start.id))
    const own: SealedEntry[] = []
    let uses: SealedEntry[] = []
    const newestUses = () => uses.sort((a, b) => a.index - b.index).slice(-MAX_LATER_USES)
    for (const run of this.#runs) {
      for await (const sealed of this.#entriesOf(run)) {
        if (!isDecision(sealed)) continue
        const decision = JSON.parse(sealed.body) as DecisionFact
        if (decision.stepId !== undefined && ids.has(decision.stepId)) own.push(this.#count(sealed))
        else if (isUseOf(subject, decision) && uses.push(sealed) > 2 * MAX_LATER_USES) uses = newestUses()
      }
    }
    return own.concat(newestUses().map((sealed) => this.#count(sealed)))
  }

  #count(sealed: SealedEntry): SealedEntry {
    this.#loadedBytes += sealed.body?.length ?? 0
    if (this.#loadedBytes > MAX_LOADED_BYTES) throw tooLarge()
    return sealed
  }

  async *#entriesOf(run: string): AsyncGenerator<SealedEntry & { body: string }> {
    for await (const rows of pages(
      this.connection,
      selectEntriesOfRun,
      { run, after: 0, limit: PAGE_SIZE },
      afterSeq,
    )) {
      this.signal.throwIfAborted()
      for (const { leafIndex: index, leaf, body } of rows) {
        if (index !== null && index < this.ledger.size && body !== null) yield { index, leaf, body }
      }
    }
  }
}
