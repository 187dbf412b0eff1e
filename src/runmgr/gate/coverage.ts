import type { Receipt } from '../../protocol/facts.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Consumer, Source, Uses } from '../../protocol/types.js'
import { versionCells } from '../../store/changes.js'
import type { LineageStep } from '../../store/queries/lineage.js'
import type { Recorded } from '../../store/queries/receipts.js'
import type { RunState } from '../../store/queries/run-state.js'
import { selectNamesakes } from '../../store/queries/steps.js'
import type { Lineage } from '../lineage/lineage.js'
import { loadLineage, loadRecorded } from '../lineage/load.js'
import type { RequestContext } from '../request/context.js'
import { type ResolvedUse, resolveAll, resolveListed } from './uses.js'

export interface Question {
  runState: RunState
  consumer: Consumer
  uses: Uses
  /** The uid of the open step that the gate is for. */
  own?: string | undefined
  /** A repeated start of that step: a name means what it would mean without it. */
  isRestart?: boolean
  /** A new manifest of that step. */
  manifest?: Receipt[] | undefined
}

/** All that one gate answers for. */
export interface Coverage {
  run: string
  lineage: Lineage
  own?: LineageStep | undefined
  /** One for each entry of a list, or one for `'all'`. */
  uses: ResolvedUse[]
  steps: LineageStep[]
  recorded: Recorded[]
  /** By `sourceKey`. */
  sources: Map<string, Source>
}

const asRecorded = (step: string, receipt: Receipt): Recorded => ({
  step,
  provider: receipt.provider,
  id: receipt.id,
  ...versionCells(receipt),
})

async function resolveUses(
  { store, project, deadline }: RequestContext,
  { runState, consumer, uses, own, isRestart }: Question,
) {
  const uids = own ? [own] : []
  if (uses === 'all') {
    const watermark = { throughStep: runState.stepCount, throughDiscard: runState.discardCount }
    const stretch = { run: runState.uid, through: runState.stepCount }
    const lineage = await loadLineage(store.reader, { project, uids, stretch }, deadline)
    return { lineage, uses: [resolveAll(runState.uid, watermark, consumer === 'resume', lineage, own)] }
  }
  const ids = uses.flatMap((use) => ('step' in use ? use.step : []))
  const names = [...new Set(uses.flatMap((use) => ('name' in use ? use.name : [])))]
  const except = (isRestart && own) || ''
  const namesakes = names.length > 0 ? await selectNamesakes(store.reader, { run: runState.uid, names, except }) : []
  const lineage = await loadLineage(
    store.reader,
    { project, ids, uids: [...uids, ...namesakes.map(({ uid }) => uid)] },
    deadline,
  )
  return { lineage, uses: resolveListed(uses, namesakes, lineage, own) }
}

export async function loadCoverage(context: RequestContext, question: Question): Promise<Coverage> {
  const { runState, own, manifest = [] } = question
  const { lineage, uses } = await resolveUses(context, question)
  const steps = lineage.covered(runState.uid, [
    ...uses.flatMap(({ edges }) => edges),
    ...(own ? [{ parent: own }] : []),
  ])
  // Receipts are read after the statuses, so those of a step that was seen closed are complete.
  const recorded = await loadRecorded(context.store.reader, steps, context.deadline)
  if (own) recorded.push(...manifest.map((receipt) => asRecorded(own, receipt)))
  context.weight = Math.max(steps.length, recorded.length)
  const sources = new Map<string, Source>()
  for (const entry of recorded) sources.set(sourceKey(entry), entry)
  return { run: runState.uid, lineage, own: own ? lineage.get(own) : undefined, uses, steps, recorded, sources }
}
