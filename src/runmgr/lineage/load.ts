import { limits } from '../../protocol/limits.js'
import type { Deadline } from '../../runtime/deadline.js'
import type { Connection } from '../../store/database.js'
import {
  edgeOf,
  type LineageRow,
  type LineageStep,
  selectAncestry,
  selectAncestryOfStretch,
} from '../../store/queries/lineage.js'
import { type Recorded, selectRecorded } from '../../store/queries/receipts.js'
import { Lineage } from './lineage.js'

/** Steps for each query, so that no one query keeps the event loop for long. */
const CHUNK_SIZE = 2000
const MAX_ROWS = 10 * limits.maxGateSteps

/** A lineage is never cut short: one that is too large to load is refused whole. */
export class LineageTooLarge extends Error {}

export function* chunks<Entry>(entries: readonly Entry[]): Generator<Entry[]> {
  for (let start = 0; start < entries.length; start += CHUNK_SIZE) yield entries.slice(start, start + CHUNK_SIZE)
}

/** Collects the steps that queries return, each once. */
export class StepCollector {
  readonly steps = new Map<string, LineageStep>()
  readonly rowLimit = MAX_ROWS

  constructor(readonly maxSteps: number) {}

  /** Returns the steps that are new. */
  add(rows: LineageRow[]): LineageStep[] {
    const added = new Map<string, LineageStep>()
    for (const row of rows) {
      if (this.steps.has(row.uid)) continue
      const step = added.get(row.uid) ?? Object.assign(row, { uses: [] })
      added.set(row.uid, step)
      const edge = edgeOf(row)
      if (edge) (step as LineageStep).uses.push(edge)
    }
    for (const [uid, step] of added) this.steps.set(uid, step)
    if (rows.length >= this.rowLimit || this.steps.size > this.maxSteps) {
      throw new LineageTooLarge(
        `The lineage is over the limit of ${this.maxSteps.toLocaleString('en')} steps or 1,000,000 uses.`,
      )
    }
    return [...added.values()]
  }
}

export interface Seeds {
  project: string
  ids?: string[]
  uids?: string[]
  /** A run's steps up to an ordinal. */
  stretch?: { run: string; through: number } | undefined
  maxSteps?: number
}

/** Loads the seeds and all their ancestors, and maybe some discarded steps beside them. */
export async function loadLineage(connection: Connection, seeds: Seeds, deadline?: Deadline): Promise<Lineage> {
  const { project, ids = [], uids = [], stretch, maxSteps = limits.maxGateSteps } = seeds
  const collector = new StepCollector(maxSteps)
  const limit = collector.rowLimit
  const wanted = new Map(stretch && [[stretch.run, stretch.through]])
  const loaded = new Map<string, number>()

  function add(rows: LineageRow[]): void {
    for (const { run, uses } of collector.add(rows)) {
      for (const edge of uses) {
        if ('throughStep' in edge && edge.throughStep > (wanted.get(run) ?? 0)) wanted.set(run, edge.throughStep)
      }
    }
  }

  if (ids.length + uids.length > 0) add(await selectAncestry(connection, { project, ids, uids, limit }))
  // A run that is wanted further while this goes on is added to the map again, and so comes round again.
  for (const [run, highest] of wanted) {
    wanted.delete(run)
    for (let after = loaded.get(run) ?? 0; after < highest; after += CHUNK_SIZE) {
      const through = Math.min(highest, after + CHUNK_SIZE)
      loaded.set(run, through)
      add(await selectAncestryOfStretch(connection, { run, after, through, limit }))
      await deadline?.pause()
    }
  }
  return new Lineage(collector.steps.values())
}

/** Reads rows that belong to steps, such as their receipts. */
export async function loadForSteps<Row>(
  select: (connection: Connection, given: { steps: string[]; limit: number }) => Promise<Row[]>,
  connection: Connection,
  steps: readonly LineageStep[],
  deadline?: Deadline,
): Promise<Row[]> {
  const rows: Row[] = []
  for (const chunk of chunks(steps)) {
    if (rows.length > 0) await deadline?.pause()
    const limit = limits.maxGateReceipts + 1 - rows.length
    for (const row of await select(connection, { steps: chunk.map(({ uid }) => uid), limit })) rows.push(row)
    if (rows.length > limits.maxGateReceipts)
      throw new LineageTooLarge('The lineage is over the limit of 500,000 receipts.')
  }
  return rows
}

export const loadRecorded = (
  connection: Connection,
  steps: readonly LineageStep[],
  deadline?: Deadline,
): Promise<Recorded[]> => loadForSteps(selectRecorded, connection, steps, deadline)
