// The path in short: the first few faults, the steps that hold them, all other steps as one box, and the gate.
import type { Reason } from '../../protocol/types.js'
import { type Arrow, type Box, type Chart, GATE_KEY, sourceBoxKey, stepKey } from '../../reports/chart.js'
import { isFaulty } from '../../reports/marks.js'
import { count } from '../../reports/text.js'

const MAX_FAULTS = 3
const FOLD_KEY = 'fold'
const MORE_KEY = 'more'

/** For each of the first reasons, so that the headline's is never left out: its source, and a step that holds it. */
function firstFaults({ boxes, arrows }: Chart, reasons: Reason[]): Box[][] {
  const onPath = new Map(boxes.flatMap((box) => (box.isOnPath && box.key !== GATE_KEY ? [[box.key, box]] : [])))
  const faults = new Map<string, Box[]>()
  for (const { source, steps = [] } of reasons) {
    const origin = source && onPath.get(sourceBoxKey(source))
    const holders = origin
      ? arrows.flatMap(({ from, to, isOnPath }) => (isOnPath && from === origin.key ? to : []))
      : steps.map(stepKey)
    const [holder] = holders.flatMap((key) => onPath.get(key) ?? [])
    const fault = [origin, holder].filter((box) => box !== undefined)
    if (fault[0]) faults.set(fault[0].key, fault)
    if (faults.size === MAX_FAULTS) break
  }
  return [...faults.values()]
}

function foldOf(rest: Box[], isPartial: boolean): Box | undefined {
  // A step with a fault of its own would show without its source.
  if (rest.length === 1 && rest[0]?.step && !isFaulty(rest[0].step) && !isPartial) return rest[0]
  if (rest.length === 0) return undefined
  const title = `${isPartial ? 'at least ' : ''}${count(rest.length, 'more step')}`
  const note = rest.every(({ step }) => step?.repair === 'redo') ? 'redo' : ''
  return { key: FOLD_KEY, kind: 'fold', title, note, isOnPath: true }
}

export interface ShortPath extends Chart {
  /** For each fault, the boxes from it to the gate. */
  ways: Box[][]
}

/** Every arrow leads on to a later column, so steps that lie between two holders, or in a cycle, draw no loop. */
export function foldToPath(chart: Chart, reasons: Reason[], isPartial: boolean): ShortPath | undefined {
  const gate = chart.boxes.find(({ key, isOnPath }) => key === GATE_KEY && isOnPath)
  const faults = firstFaults(chart, reasons)
  if (!gate || faults.length === 0) return undefined
  const kept = new Set([gate, ...faults.flat()])
  const rest = chart.boxes.filter((box) => box.step && box.isOnPath && !kept.has(box))
  const fold = foldOf(rest, isPartial)
  const folded = new Set(rest.map(({ key }) => key))
  const feedsFold = ({ key }: Box) => chart.arrows.some(({ from, to }) => from === key && folded.has(to))
  const feedsGate = ({ key }: Box) => chart.arrows.some(({ from, to }) => from === key && to === GATE_KEY)
  const ways = faults.map((fault) => {
    const last = fault.at(-1) ?? gate
    return [...fault, ...(fold && (feedsFold(last) || !feedsGate(last)) ? [fold] : []), gate]
  })

  const failing = new Set(reasons.flatMap(({ source }) => (source ? sourceBoxKey(source) : [])))
  const others = failing.size - [...kept].filter(({ source }) => source).length
  if (others > 0) {
    const title = count(others, 'more source')
    ways.push([{ key: MORE_KEY, kind: 'fold', title, note: 'at fault', isOnPath: true }, ...(fold ? [fold] : []), gate])
  }
  const arrows = new Map<string, Arrow>()
  for (const way of [...ways, ...(fold ? [[fold, gate]] : [])]) {
    for (const [index, { key: to }] of way.entries()) {
      const from = way[index - 1]?.key
      if (from !== undefined) arrows.set(`${to}\n${from}`, { from, to, isOnPath: true })
    }
  }
  // The layout puts the last first.
  const boxes = [...new Set([...ways.flat(), ...(fold ? [fold] : [])])]
  return { boxes, arrows: [...arrows.values()].reverse(), ways }
}
