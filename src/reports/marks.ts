// A lineage as a reader wants it: by ids, with the path from each fault to the gate marked. Pure.
import type { Edge } from '../protocol/facts.js'
import type { ReasonCode } from '../protocol/reasons.js'
import { sourceKey } from '../protocol/shapes.js'
import type { Decision, Reason, Source, Step } from '../protocol/types.js'
import { groupBy } from './paging.js'

const MAX_NAMED = 50
/** So many steps of each reason are always drawn, if they exist. */
export const NAMED_OF_EACH = 3

export interface DrawnSource extends Source {
  fault?: ReasonCode | undefined
}

/** What steps and the gate have in common. */
export interface Consuming {
  /** Ids of steps. `'all'` is given as the few from which the rest follow. */
  uses: string[]
  /** Those with a fault first. */
  sources: DrawnSource[]
}

export interface DrawnStep extends Consuming, Pick<Step, 'id' | 'name' | 'status' | 'run'> {
  /** Its number in its run. */
  ordinal: number
  /** Its name for a reader, with that number where another step has the name. */
  label: string
  /** Faults of the step itself, beside those of its sources. */
  faults: ReasonCode[]
  /** Between a fault and the gate. */
  isOnPath: boolean
  repair?: 'redo' | 'drop' | undefined
}

export interface DrawnGate extends Consuming {
  /** The ids that the request gave, and that name no step. */
  unknown: string[]
}

export interface DrawnLineage {
  /** Oldest first. */
  steps: DrawnStep[]
  /** The decision's own uses, and the failing sources that no step holds. */
  gate?: DrawnGate | undefined
  /** Steps or sources were left out, to keep this quick. */
  isPartial: boolean
}

export interface Marks extends Pick<Decision, 'reasons' | 'redo' | 'drop' | 'step'> {
  uses: Edge[]
}

const failing = (reasons: Reason[]): DrawnSource[] =>
  reasons.flatMap(({ source, code }) => (source ? { ...source, fault: code } : []))

export function distinct(sources: DrawnSource[]): DrawnSource[] {
  const seen = new Set<string>()
  return sources.filter((source) => !seen.has(sourceKey(source)) && seen.add(sourceKey(source)))
}

export function reach(from: string[], next: (id: string) => string[]): Set<string> {
  const reached = new Set(from)
  for (const id of reached) for (const other of next(id)) reached.add(other)
  return reached
}

export const isFaulty = ({ faults, sources }: DrawnStep): boolean =>
  faults.length > 0 || sources[0]?.fault !== undefined

function markPath(steps: DrawnStep[], covered: Set<string>): void {
  const edges = steps.flatMap(({ id, uses }) => uses.map((parent) => ({ id, parent })))
  const children = groupBy(edges, ({ parent }) => parent)
  const holders = steps.filter(isFaulty).map(({ id }) => id)
  const below = reach(holders, (parent) => children.get(parent)?.map(({ id }) => id) ?? [])
  for (const step of steps)
    step.isOnPath = isFaulty(step) || !!step.repair || (below.has(step.id) && covered.has(step.id))
}

/** A reason without steps, such as an outage, is held by each covered step that recorded its source. */
function markFaults(steps: DrawnStep[], covered: Set<string>, reasons: Reason[]): void {
  const holders = reasons.map((reason) => ({ reason, ids: new Set(reason.steps) }))
  for (const step of steps) {
    const recorded = new Set(covered.has(step.id) ? step.sources.map(sourceKey) : [])
    const held = holders.flatMap(({ reason, ids }) =>
      ids.has(step.id) || (ids.size === 0 && reason.source && recorded.has(sourceKey(reason.source))) ? reason : [],
    )
    step.sources = distinct([...failing(held), ...step.sources])
    step.faults = held.flatMap(({ code, source }) => (source ? [] : code))
  }
}

/** Marks the steps in place, and returns the gate. */
export function mark(steps: DrawnStep[], used: string[], { reasons, redo, drop, step: own }: Marks): DrawnGate {
  const byId = new Map(steps.map((step) => [step.id, step]))
  const uses = [...new Set(own !== undefined && byId.has(own) ? [...used, own] : used)]
  const covered = reach(uses, (id) => byId.get(id)?.uses ?? [])
  const [redone, dropped] = [new Set(redo.map(({ step }) => step)), new Set(drop)]
  for (const step of steps) step.repair = redone.has(step.id) ? 'redo' : dropped.has(step.id) ? 'drop' : undefined
  markFaults(steps, covered, reasons)
  markPath(steps, covered)
  const shown = new Set(steps.flatMap(({ sources }) => sources.filter(({ fault }) => fault).map(sourceKey)))
  const named = reasons.flatMap(({ code, steps = [] }) => (code === 'provenance_unknown' ? steps : []))
  const unknown = named.slice(0, NAMED_OF_EACH).filter((id) => !byId.has(id))
  return { uses, sources: failing(reasons).filter((source) => !shown.has(sourceKey(source))), unknown }
}

/** The ids that a drawing of this decision must hold, whatever else is left out. */
export const namedBy = ({ reasons, redo, drop, step }: Marks): string[] => [
  ...new Set([
    ...(step === undefined ? [] : [step]),
    ...reasons.slice(0, MAX_NAMED).flatMap(({ steps = [] }) => steps.slice(0, NAMED_OF_EACH)),
    ...reasons.flatMap(({ steps = [] }) => steps.slice(0, MAX_NAMED)).slice(0, MAX_NAMED),
    ...redo.slice(0, MAX_NAMED / 5).map(({ step }) => step),
    ...drop.slice(0, MAX_NAMED / 5),
  ]),
]
