import { edgeOf, type LineageRow, type LineageStep } from '../store/queries/lineage.js'

/** Collects steps as the gate's loader does, but stops at a bound and says so, where that one refuses. */
export class StepWindow {
  readonly steps = new Map<string, LineageStep>()
  isCut = false

  constructor(
    readonly maxSteps: number,
    readonly rowLimit: number,
  ) {}

  get room(): number {
    return this.maxSteps - this.steps.size
  }

  /** Returns the steps that are new. */
  add(rows: LineageRow[]): LineageStep[] {
    const added = new Map<string, LineageStep>()
    this.isCut ||= rows.length >= this.rowLimit
    for (const row of rows) {
      if (this.steps.has(row.uid)) continue
      if (!added.has(row.uid) && added.size >= this.room) {
        this.isCut = true
        continue
      }
      const step = added.get(row.uid) ?? { ...row, uses: [] }
      added.set(row.uid, step)
      const edge = edgeOf(row)
      if (edge) step.uses.push(edge)
    }
    for (const [uid, step] of added) this.steps.set(uid, step)
    return [...added.values()]
  }
}
