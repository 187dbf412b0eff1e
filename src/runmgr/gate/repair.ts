// Chooses what to run again and what to leave out. Pure.
import { isRetryable, redoHelps } from '../../protocol/reasons.js'
import type { Decision } from '../../protocol/types.js'
import type { LineageStep } from '../../store/queries/lineage.js'
import type { Fault } from './fault.js'
import type { Requirements } from './requirements.js'

const holdersOf = (faults: Fault[]): Set<string> => new Set(faults.flatMap(({ holder }) => holder ?? []))

function chooseRedo(
  { state: { uid: run }, lineage: { graph }, own, steps }: Requirements,
  faults: Fault[],
): LineageStep[] {
  if (faults.length === 0) return []
  const holders = holdersOf(faults)
  const covered = new Set(steps)
  // The namesakes of an ambiguous use hold its fault without being covered.
  const affected = graph
    .descendants(own ? [...holders, own.uid] : holders)
    .filter((step) => step.run === run && (covered.has(step) || holders.has(step.uid)))
  if (!own) return graph.parentsFirst(affected)
  // What the gate was about to add to its step is no edge yet, but comes before that step all the same.
  const fromOwn = new Set(graph.descendants([own.uid]))
  const ordered = graph.parentsFirst(affected)
  return [...ordered.filter((step) => !fromOwn.has(step)), ...ordered.filter((step) => fromOwn.has(step))]
}

function chooseDrop(
  { state: { uid: run }, lineage: { graph }, uses }: Requirements,
  faults: Fault[],
  redo: LineageStep[],
): string[] {
  const used = new Set(
    [...uses.flatMap(({ edges }) => edges), ...redo.flatMap((step) => step.uses)].flatMap((edge) =>
      'parent' in edge ? edge.parent : [],
    ),
  )
  const faulty = graph.descendants(holdersOf(faults))
  return faulty
    .filter((step) => step.run !== run && used.has(step.uid))
    .sort((a, b) => a.seq - b.seq)
    .map(({ id }) => id)
}

export function planRepair(requirements: Requirements, faults: Fault[]): Pick<Decision, 'redo' | 'drop'> {
  const final = faults.filter((fault) => !isRetryable(fault))
  if (final.length === 0) return { redo: [], drop: [] }
  const redo = chooseRedo(requirements, final.filter(redoHelps))
  return { redo: redo.map(({ id, name }) => ({ step: id, name })), drop: chooseDrop(requirements, final, redo) }
}
