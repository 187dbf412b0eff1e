// Follows a step's lineage through ledger entries. The gateway builds a bundle with it, and a verifier checks one.
import type { Edge, Entry, StepFact, Watermark } from '../../protocol/facts.js'

export type StepEntry = Entry & StepFact
export type Started = Extract<StepEntry, { kind: 'step.started' }>

export interface StepHistory {
  start: Started
  /** From `start` on, by record number. */
  records: StepEntry[]
}

export const usesOf = ({ records }: StepHistory): Edge[] =>
  records.flatMap((entry) => ('uses' in entry ? entry.uses : []))

export const discardOf = ({ records }: StepHistory) => records.find((entry) => entry.kind === 'step.discarded')

export const isUnder = (step: StepHistory, { throughStep, throughDiscard }: Watermark): boolean =>
  step.start.ordinal <= throughStep && (discardOf(step)?.discardNo ?? Number.POSITIVE_INFINITY) > throughDiscard

export class Trace {
  readonly #byUid = new Map<string, StepHistory>()
  readonly #byPlace = new Map<string, StepHistory>()
  /** How far each run has been followed, for each number of discards. */
  readonly #followed = new Map<string, number>()
  /** The step and its ancestors. */
  readonly lineage = new Set<StepHistory>()
  /** Steps under a watermark that were discarded before it was set. Their start and their discard show that. */
  readonly passedOver = new Set<StepHistory>()
  /** Places under a watermark at which no step is known. */
  readonly gaps: { run: string; ordinal: number }[] = []

  /** Entries come in the ledger's order. */
  add(entry: Entry): void {
    if (entry.kind === 'step.started') {
      const step = { start: entry, records: [entry] }
      this.#byUid.set(entry.step, step)
      this.#byPlace.set(`${entry.run} ${entry.ordinal}`, step)
    } else if ('record' in entry) this.#byUid.get(entry.step)?.records.push(entry)
  }

  get(uid: string): StepHistory | undefined {
    return this.#byUid.get(uid)
  }

  /** Adds these steps and their ancestors to the lineage. Returns the uids of those that are not known. */
  follow(uids: readonly string[]): string[] {
    const unknown = new Set<string>()
    const waiting = [...uids]
    for (const uid of waiting) {
      const step = this.#byUid.get(uid)
      if (!step) unknown.add(uid)
      if (!step || this.lineage.has(step)) continue
      this.lineage.add(step)
      for (const edge of usesOf(step)) {
        if ('parent' in edge) waiting.push(edge.parent)
        else if ('throughStep' in edge) this.#followWatermark(step.start.run, edge, waiting)
      }
    }
    return [...unknown]
  }

  #followWatermark(run: string, watermark: Watermark, waiting: string[]): void {
    const key = `${run} ${watermark.throughDiscard}`
    for (let ordinal = (this.#followed.get(key) ?? 0) + 1; ordinal <= watermark.throughStep; ordinal++) {
      const step = this.#byPlace.get(`${run} ${ordinal}`)
      if (!step) return void this.gaps.push({ run, ordinal })
      this.#followed.set(key, ordinal)
      if (!isUnder(step, watermark)) this.passedOver.add(step)
      else if (!this.lineage.has(step)) waiting.push(step.start.step)
    }
  }
}
