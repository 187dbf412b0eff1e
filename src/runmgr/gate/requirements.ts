// The gate's first stage: what must hold for an allow, by the store alone.
import type { Part, Probe } from '../../extension/reader.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Match, Use } from '../../protocol/types.js'
import type { LineageStep, Recorded } from '../../store/queries/lineage.js'
import { findRunStateWithSteps, type RunState } from '../../store/queries/run-state.js'
import { type Namesake, selectNamesakes } from '../../store/queries/steps.js'
import { Lineage } from '../lineage/lineage.js'
import { LineageLoader, LineageNotLoaded } from '../lineage/load.js'
import { differsByActor } from '../reads/audience.js'
import type { RequestContext } from '../request/context.js'
import { kindOf, notFound, runErased } from '../request/find.js'
import { othersOf } from '../request/members.js'
import type { Fault } from './fault.js'
import type { Question } from './question.js'
import { runChecks } from './run-checks.js'
import { revocationFaults, stepFaults } from './stored.js'
import { type ResolvedUse, resolveAll, resolveListed, rootsOf } from './uses.js'

const RECEIPTS_PER_PAUSE = 10_000

/** One source that the run's actor and the audience must be able to read. With `content`, it must also be each of these versions. */
export interface Requirement extends Probe {
  parts: Part[]
  versions: Version[]
}

export interface Version {
  recorded: Recorded
  /** The stricter of the recorded mode and the provider's current one. */
  level: Match
  /** Which of the requirement's `parts` was used, unless it was the whole source. */
  part: number | undefined
}

export interface Requirements {
  question: Question
  state: RunState
  lineage: Lineage
  /** The step that the gate is for. */
  own?: LineageStep | undefined
  /** One for each entry of a list, or one for `'all'`. */
  uses: ResolvedUse[]
  /** The steps that the gate covers. */
  steps: LineageStep[]
  /** By `sourceKey`. */
  sources: Map<string, Requirement>
  /** The keys of the sources that are revoked, and so are not read. */
  revoked: Set<string>
  /** What the store already shows to be wrong. */
  faults: Fault[]
  /** False when the lineage was not loaded, so that nothing is known of it. */
  isWhole: boolean
}

export async function loadRequirements(context: RequestContext, question: Question): Promise<Requirements> {
  const { action, consumer, ids, uses } = question
  context.known = { action, consumer }
  const listed = uses === 'all' ? uses : uses.flatMap((use) => ('step' in use ? use.step : []))
  const { state, steps: firstPage } =
    (await findRunStateWithSteps(context.store.reader, { project: context.project, ...ids }, listed)) ??
    (await notFound(context, kindOf(ids)))
  await context.keyCheck
  question.validate?.(state)

  const faults: Fault[] = runChecks(state)
  try {
    if (faults.length === 0) return await coverLineage(context, question, state, firstPage)
  } catch (error) {
    if (!(error instanceof LineageNotLoaded)) throw error
    faults.push(error.reason)
  }
  const nothing = { lineage: new Lineage([]), uses: [], steps: [], sources: new Map(), revoked: new Set<string>() }
  return { question, state, faults, isWhole: false, ...nothing }
}

async function coverLineage(context: RequestContext, question: Question, state: RunState, firstPage: LineageStep[]) {
  const { store, deadline } = context
  const { consumer, uses: named, manifest = [] } = question
  const ownUid = state.step?.uid
  const namesakes = named === 'all' ? [] : await findNamesakes(context, question, state, named)
  const lineage = await new LineageLoader(store.reader, { deadline })
    .addPage(firstPage)
    .needSteps([...namesakes.map(({ uid }) => uid), ...(ownUid ? [ownUid] : [])])
    .needRun(state.uid, named === 'all' ? state.stepCount : 0)
    .load()
  const own = ownUid ? lineage.get(ownUid) : undefined
  if (ownUid && !own) throw runErased()
  const uses =
    named === 'all'
      ? [resolveAll(state, consumer === 'resume', lineage)]
      : resolveListed(named, namesakes, lineage, ownUid)

  // Only discarded steps and namesakes can be loaded without being covered. Without those, the graph is not needed.
  let { steps } = lineage
  if (namesakes.length > 0 || steps.some(({ discardNo }) => discardNo !== null))
    steps = lineage.graph.covered(state.uid, rootsOf(uses, own))

  const recorded: Recorded[] = []
  for (const step of steps) for (const receipt of step.recorded) recorded.push(receipt)
  if (own) for (const receipt of manifest) recorded.push({ step: own.uid, ...receipt })
  context.weight = Math.max(steps.length, recorded.length)
  const { faults, revoked } = await revocationFaults(store.reader, state, recorded)
  const sources = await requirementsOf(context, recorded, othersOf(state).length > 0)
  return {
    question,
    state,
    lineage,
    own,
    uses,
    steps,
    sources,
    revoked,
    faults: [...stepFaults(steps, lineage, state), ...faults],
    isWhole: true,
  }
}

function findNamesakes(
  { store }: RequestContext,
  { action }: Question,
  state: RunState,
  uses: Use[],
): Promise<Namesake[]> | [] {
  const names = [...new Set(uses.flatMap((use) => ('name' in use ? use.name : [])))]
  // When a step's start is repeated, a name means what it would mean without that step.
  const except = (action === 'step' && state.step?.uid) || ''
  return names.length > 0 ? selectNamesakes(store.reader, { run: state.uid, names, except }) : []
}

/** A source that has no version, such as an offered reference, is only authorised. */
function levelOf({ sourceHash, match }: Recorded, current: Match = 'exact'): Match {
  if (sourceHash === undefined) return 'access'
  return match === 'exact' || current === 'access' ? match : current
}

async function requirementsOf(
  context: RequestContext,
  receipts: Recorded[],
  hasAudience: boolean,
): Promise<Map<string, Requirement>> {
  const { reader, project, deadline } = context
  const sources = new Map<string, Requirement>()
  const partIndexes = new Map<string, number>()
  for (const [index, recorded] of receipts.entries()) {
    if ((index + 1) % RECEIPTS_PER_PAUSE === 0) await deadline.pause()
    const { provider, id, sourceHash, range, passage } = recorded
    const key = sourceKey(recorded)
    const requirement = sources.get(key) ?? { provider, id, content: false, parts: [], versions: [] }
    sources.set(key, requirement)
    const level = levelOf(recorded, reader.settings(project, provider)?.match)
    requirement.content ||=
      level !== 'access' || (hasAudience && sourceHash !== undefined && differsByActor(context, recorded))
    let part: number | undefined
    if (level !== 'access' && range) {
      const mayMove = level === 'passage' && passage !== undefined
      const partKey = `${range.start} ${range.end} ${mayMove && passage + sourceHash} ${key}`
      const { start, end } = range
      part =
        partIndexes.get(partKey) ?? requirement.parts.push(mayMove ? { start, end, passage, sourceHash } : range) - 1
      partIndexes.set(partKey, part)
    }
    requirement.versions.push({ recorded, level, part })
  }
  return sources
}
