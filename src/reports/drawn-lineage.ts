import type { LineageStep } from '../store/queries/lineage.js'
import { selectRunHeads } from '../store/queries/reports/records.js'
import { loadAncestry, parentsOf, type Start } from './ancestry.js'
import { labelsAmong } from './labels.js'
import { type DrawnLineage, type DrawnStep, distinct, type Marks, mark, reach } from './marks.js'
import { groupBy, type ReportContext } from './paging.js'

const MAX_REASONS = 200

export async function drawLineage(context: ReportContext, start: Start, marks?: Marks): Promise<DrawnLineage> {
  const window = await loadAncestry(context, start)
  const loaded = [...window.steps.values()].sort((a, b) => b.seq - a.seq)
  const byRun = groupBy(loaded, ({ run }) => run)
  const heads = await selectRunHeads(context.store.reader, { uids: [...byRun.keys()] })

  function usedIds({ run, uses, uid }: Pick<LineageStep, 'run' | 'uses'> & { uid?: string }): string[] {
    const others = byRun.get(run)?.filter((step) => step.uid !== uid) ?? []
    return parentsOf(uses, others).flatMap((parent) => window.steps.get(parent)?.id ?? [])
  }

  const labelOf = labelsAmong(loaded)
  let steps: DrawnStep[] = []
  for (const step of loaded.toReversed()) {
    await context.deadline.pause()
    const { id, name, status, ordinal } = step
    const run = heads.find(({ uid }) => uid === step.run)?.id ?? ''
    const sources = distinct(step.recorded.map(({ provider, id }) => ({ provider, id })))
    steps.push({
      id,
      name,
      ordinal,
      label: labelOf(step),
      run,
      status,
      uses: usedIds(step),
      sources,
      faults: [],
      isOnPath: false,
    })
  }
  // A stretch also holds steps that were discarded before its watermark, and so are no part of this lineage.
  const wanted = reach([...start.ids, ...usedIds(start)], (id) => steps.find((step) => step.id === id)?.uses ?? [])
  if (!window.isCut) steps = steps.filter(({ id }) => wanted.has(id))
  const reasons = marks?.reasons.slice(0, MAX_REASONS) ?? []
  const gate = marks && mark(steps, usedIds({ run: start.run, uses: marks.uses }), { ...marks, reasons })
  const isPartial = window.isCut || reasons.length < (marks?.reasons.length ?? 0)
  return { steps, gate, isPartial }
}
