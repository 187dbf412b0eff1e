// Loads as much of a lineage as can be drawn, and finds the edges that are worth drawing.
import type { Edge, Watermark } from '../protocol/facts.js'
import { type LineageStep, selectAncestry } from '../store/queries/lineage.js'
import type { ReportContext } from './paging.js'
import { StepWindow } from './step-window.js'

const MAX_STEPS = 300
const PAGE = { steps: 2 * MAX_STEPS, edges: MAX_STEPS, receipts: 100 }
const MAX_STRETCHES = 20

export interface Start {
  /** Ids of steps that must be shown. */
  ids: string[]
  run: string
  /** Edges made in `run`. */
  uses: Edge[]
}

export async function loadAncestry(
  { store, project, deadline }: ReportContext,
  { ids, run, uses }: Start,
): Promise<StepWindow> {
  const window = new StepWindow(MAX_STEPS, PAGE)
  const [wanted, loaded] = [new Map<string, number>(), new Map<string, number>()]
  function want(holders: Pick<LineageStep, 'run' | 'uses'>[]): void {
    for (const { run, uses } of holders) {
      for (const edge of uses) {
        if ('throughStep' in edge && edge.throughStep > (wanted.get(run) ?? loaded.get(run) ?? 0))
          wanted.set(run, edge.throughStep)
      }
    }
  }
  const uids = uses.flatMap((edge) => ('parent' in edge ? edge.parent : []))
  want([{ run, uses }])
  // Room goes first to the named steps, then to the newest of each stretch, then to what is further back.
  const direct = await selectAncestry(store.reader, { project, ids, uids }, PAGE)
  const named = new Set(ids)
  want(window.add(direct.filter(({ id }) => named.has(id))))
  if (wanted.size === 0) want(window.add(direct))
  for (let stretches = 0; stretches < MAX_STRETCHES; stretches++) {
    const [run, through] = [...wanted][0] ?? []
    if (run === undefined || through === undefined) break
    await deadline.pause()
    wanted.delete(run)
    const from = loaded.get(run) ?? 0
    const after = Math.max(from, through - MAX_STEPS)
    loaded.set(run, through)
    window.isCut ||= after > from
    const rows = await selectAncestry(store.reader, { stretch: { run, after, through } }, PAGE)
    want(window.add(rows.sort((a, b) => b.seq - a.seq)))
  }
  want(window.add(direct))
  window.isCut ||= wanted.size > 0
  return window
}

const covers = ({ throughStep, throughDiscard }: Watermark, { ordinal, discardNo }: LineageStep): boolean =>
  ordinal <= throughStep && (discardNo === null || discardNo > throughDiscard)

/** The steps under a watermark that no later one under it uses: so a conversation is drawn as a chain. */
function newestUnder(watermark: Watermark, newestFirst: LineageStep[]): string[] {
  const [found, reached] = [[] as string[], new Set<string>()]
  let widest: Watermark | undefined
  for (const step of newestFirst) {
    if (!covers(watermark, step)) continue
    if (!reached.has(step.uid) && !(widest && covers(widest, step))) found.push(step.uid)
    for (const edge of step.uses) {
      if ('parent' in edge) reached.add(edge.parent)
      else if ('throughStep' in edge && edge.throughStep > (widest?.throughStep ?? 0)) widest = edge
    }
  }
  return found
}

/** The uids that a step's or a gate's edges lead to. `ofRun` holds the other loaded steps of its run, newest first. */
export function parentsOf(uses: readonly Edge[], ofRun: LineageStep[]): string[] {
  const watermarks = uses.filter((edge) => 'throughStep' in edge)
  // A later watermark covers an earlier one, unless a discard came between them.
  const widest = new Map(watermarks.sort((a, b) => a.throughStep - b.throughStep).map((it) => [it.throughDiscard, it]))
  const under = [...widest.values()].flatMap((watermark) => newestUnder(watermark, ofRun))
  return [...new Set([...uses.flatMap((edge) => ('parent' in edge ? edge.parent : [])), ...under])]
}
