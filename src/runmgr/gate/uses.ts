// What each entry of `uses` names, and whether it may be used in that way.
import type { Edge } from '../../protocol/facts.js'
import type { Use } from '../../protocol/types.js'
import type { LineageStep } from '../../store/queries/lineage.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { Namesake } from '../../store/queries/steps.js'
import type { Lineage } from '../lineage/lineage.js'
import type { Fault } from './fault.js'

/** The faults here belong to the use, not to the step: another use of the same step may be sound. */
export interface ResolvedUse {
  /** The id of the step that it names, known or not. */
  step?: string | undefined
  edges: Edge[]
  faults: Fault[]
}

const unbound = ({ uid, status }: LineageStep): Fault => ({
  code: 'output_unbound',
  holder: uid,
  detail: `The step has no output: it ${status === 'open' ? 'is still open' : 'failed'}.`,
})

function faultsOfListing(step: LineageStep, use: Use): Fault[] {
  if ('unfinished' in use) return []
  const { outputSha256 } = use
  if (step.status === 'open' || step.status === 'failed') return [unbound(step)]
  if (!outputSha256 || !step.outputSha256 || outputSha256 === step.outputSha256) return []
  return [
    { code: 'output_mismatch', holder: step.uid, detail: "The caller's copy is not the output that the step bound." },
  ]
}

function ambiguity(namesakes: LineageStep[]): Fault[] {
  const detail = 'Steps of that name were open at the same time. Name one by its id.'
  return namesakes.length > 1 ? namesakes.map(({ uid }) => ({ code: 'output_ambiguous', holder: uid, detail })) : []
}

export function resolveListed(uses: Use[], namesakes: Namesake[], lineage: Lineage, ownUid?: string): ResolvedUse[] {
  const listed = new Set(uses.map((use) => 'step' in use && use.step))
  const byId = new Map(lineage.steps.filter(({ id }) => listed.has(id)).map((step) => [step.id, step]))
  const byName = new Map<string, LineageStep[]>()
  for (const { uid, name } of namesakes.toSorted((a, b) => a.ordinal - b.ordinal)) {
    const step = lineage.get(uid)
    if (step && !byName.get(name)?.push(step)) byName.set(name, [step])
  }
  return uses.map((use) => {
    const candidates = 'name' in use ? (byName.get(use.name) ?? []) : []
    const step = 'name' in use ? candidates.at(-1) : byId.get(use.step)
    if (!step) {
      const steps = 'step' in use ? [use.step] : []
      const which = 'name' in use ? ` The name is ${JSON.stringify(use.name)}.` : ''
      const unknown: Fault = { code: 'provenance_unknown', steps, detail: `A use names no known step.${which}` }
      return { step: steps[0], edges: [{ fault: unknown.code }], faults: [unknown] }
    }
    const faults = [...ambiguity(candidates), ...faultsOfListing(step, use)]
    // Only observe mode lets a faulty use through. Nothing could find its fault again later, so it is kept as an edge.
    const kept = [...new Set(faults.map(({ code }) => code))].map((fault) => ({ fault }))
    return { step: step.id, edges: [...(step.uid === ownUid ? [] : [{ parent: step.uid }]), ...kept], faults }
  })
}

export function resolveAll(
  { uid: run, stepCount, discardCount, step: own }: RunState,
  isResume: boolean,
  lineage: Lineage,
): ResolvedUse {
  const isCrashed = (step: LineageStep) =>
    step.run === run && step.status === 'open' && step.ordinal <= stepCount && step.uid !== own?.uid
  const watermark = { throughStep: stepCount, throughDiscard: discardCount }
  return { edges: [watermark], faults: isResume ? lineage.steps.filter(isCrashed).map(unbound) : [] }
}

export const edgesOf = (uses: ResolvedUse[]): Edge[] => uses.flatMap(({ edges }) => edges)

/** Where a gate enters the lineage: by these uses, and by the step that it is for. */
export const rootsOf = (uses: ResolvedUse[], own: LineageStep | undefined): Edge[] =>
  own ? [...edgesOf(uses), { parent: own.uid }] : edgesOf(uses)
