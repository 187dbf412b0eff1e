import type { LineageStep, PageSize } from '../store/queries/lineage.js'

/** Collects steps as the gate's loader does, but stops at a bound and says so, where that one refuses. */
export class StepWindow {
  readonly steps = new Map<string, LineageStep>()
  isCut = false

  /** `size` is what each query is given. */
  constructor(
    readonly maxSteps: number,
    readonly size: PageSize,
  ) {}

  /** Returns the steps that are new. */
  add(page: LineageStep[]): LineageStep[] {
    const unknown = page.filter(({ uid }) => !this.steps.has(uid))
    const added = unknown.slice(0, this.maxSteps - this.steps.size)
    for (const step of added) this.steps.set(step.uid, step)
    const { steps, edges, receipts } = this.size
    const isCutStep = ({ uses, recorded }: LineageStep) =>
      uses.length >= edges || (receipts > 0 && recorded.length >= receipts)
    this.isCut ||= page.length >= steps || added.length < unknown.length || added.some(isCutStep)
    return added
  }
}
