// Who is hit by a source. Unlike the impact route, this stops at a bound: someone is waiting for a page.
import type { Source } from '../protocol/types.js'
import { LineageGraph } from '../runmgr/lineage/lineage.js'
import { type LineageStep, selectProgeny } from '../store/queries/lineage.js'
import {
  type RunHead,
  selectRunHeads,
  selectSomeHolders,
  selectStepsAboveAny,
} from '../store/queries/reports/records.js'
import { groupBy, type ReportContext } from './paging.js'
import { StepWindow } from './step-window.js'
import { count } from './text.js'

const MAX_STEPS = 1000
export const MAX_ROWS = 3000
const PAGE = { steps: MAX_STEPS + 1, edges: 100, receipts: 0 }
const MAX_ROUNDS = 20

export interface Reach {
  steps: number
  runs: number
  actors: number
  /** If so, each number means "at least". */
  isPartial: boolean
}

export interface Dependents {
  reach: Reach
  /** Newest first. */
  runs: (Omit<RunHead, 'uid'> & { steps: Pick<LineageStep, 'id' | 'name' | 'status' | 'ordinal'>[] })[]
}

async function loadProgeny({ store, deadline }: ReportContext, holders: string[]): Promise<StepWindow> {
  const window = new StepWindow(MAX_STEPS, PAGE)
  let uids = holders.slice(0, MAX_STEPS + 1)
  for (let round = 0; uids.length > 0 && !window.isCut && round < MAX_ROUNDS; round++) {
    const added = window.add(await selectProgeny(store.reader, { uids }, PAGE))
    await deadline.pause()
    const lowest = new Map(added.sort((a, b) => b.ordinal - a.ordinal).map(({ run, uid }) => [run, uid]))
    const above = await selectStepsAboveAny(store.reader, { uids: [...lowest.values()], limit: MAX_ROWS })
    uids = [...new Set(above.map(({ step }) => step))].filter((uid) => !window.steps.has(uid))
    window.isCut ||= above.length >= MAX_ROWS
  }
  window.isCut ||= uids.length > 0
  return window
}

/** What descends from some steps, of which any part can be counted. */
export async function loadDependents(context: ReportContext, holders: string[], isCut: boolean) {
  const window = await loadProgeny(context, holders)
  await context.deadline.pause()
  const graph = new LineageGraph(window.steps.values())
  const uids = [...new Set(graph.steps.map(({ run }) => run))]
  const heads = new Map((await selectRunHeads(context.store.reader, { uids })).map((run) => [run.uid, run]))

  function tally(steps: LineageStep[]): Dependents {
    const byRun = groupBy(
      steps.toSorted((a, b) => b.seq - a.seq),
      ({ run }) => run,
    )
    const runs = [...byRun].flatMap(([uid, ofRun]) => {
      const head = heads.get(uid)
      return head ? { ...head, steps: ofRun.reverse() } : []
    })
    const actors = new Set(runs.map(({ actor }) => actor)).size
    return { reach: { steps: steps.length, runs: runs.length, actors, isPartial: window.isCut || isCut }, runs }
  }

  return { graph, heads, tally }
}

export async function dependents(context: ReportContext, { provider, id }: Source): Promise<Dependents> {
  const { store, project } = context
  const receipts = await selectSomeHolders(store.reader, { project, provider, id, limit: MAX_ROWS })
  const holders = [...new Set(receipts.map(({ step }) => step))]
  const { graph, tally } = await loadDependents(context, holders, receipts.length >= MAX_ROWS)
  return tally(graph.descendants(holders))
}

export const reachText = ({ steps, runs, actors, isPartial }: Reach): string =>
  `${isPartial ? 'at least ' : ''}${count(steps, 'step')}, in ${count(runs, 'run')}, for ${count(actors, 'actor')}`
