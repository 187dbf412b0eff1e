import { type Arrow, type Box, type Chart, GATE_KEY } from '../../reports/chart.js'
import { isFaulty, reach } from '../../reports/marks.js'
import { groupBy } from '../../reports/paging.js'
import { count } from '../../reports/text.js'

const MAX_IN_COLUMN = 3
const FOLD_KEY = 'fold'

/** The path alone: a few failing sources, the steps that hold them, all later steps as one box, and the gate. */
export function foldToPath({ boxes, arrows }: Chart, isPartial: boolean): Chart | undefined {
  const gate = boxes.find(({ key, isOnPath }) => key === GATE_KEY && isOnPath)
  const marked = arrows.filter(({ isOnPath }) => isOnPath)
  const steps = boxes.filter(({ step, isOnPath }) => step && isOnPath)
  const holders = steps.filter(({ step }) => step && isFaulty(step)).slice(0, MAX_IN_COLUMN)
  const kept = new Set([GATE_KEY, ...holders.map(({ key }) => key)])
  const feeding = new Set(marked.filter(({ to }) => kept.has(to)).map(({ from }) => from))
  const sources = boxes.filter(({ source, key }) => source && feeding.has(key)).slice(0, MAX_IN_COLUMN)
  if (!gate || holders.length + sources.length === 0) return undefined
  for (const { key } of sources) kept.add(key)

  const rest = steps.filter(({ key }) => !kept.has(key))
  const title = `${isPartial ? 'at least ' : ''}${count(rest.length, 'more step')}`
  const note = rest.every(({ step }) => step?.repair === 'redo') ? 'redo' : ''
  const fold: Box = { key: FOLD_KEY, kind: 'fold', title, note, isOnPath: true }
  const [only] = rest.length === 1 && !isPartial ? rest : []
  const middle = only ? [{ ...only, key: FOLD_KEY }] : rest.length > 0 ? [fold] : []
  const folded = new Set(rest.map(({ key }) => key))
  const keyOf = (key: string) => (folded.has(key) ? FOLD_KEY : key)
  const shown = new Map<string, Arrow>()
  const add = (from: string, to: string) => from !== to && shown.set(`${to}\n${from}`, { from, to, isOnPath: true })
  for (const { from, to } of marked) if (kept.has(from) || folded.has(from)) add(keyOf(from), keyOf(to))
  // Where the steps in between were not loaded, the holder still leads to the gate.
  const next = groupBy(shown.values(), ({ from }) => from)
  for (const { key } of isPartial && middle.length > 0 ? holders : [])
    if (!reach([key], (from) => next.get(from)?.map(({ to }) => to) ?? []).has(GATE_KEY)) add(key, FOLD_KEY)
  if (isPartial && middle.length > 0) add(FOLD_KEY, GATE_KEY)
  return { boxes: [...sources, ...holders, ...middle, gate], arrows: [...shown.values()] }
}
