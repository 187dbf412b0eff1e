// A lineage as boxes and arrows, for the console's diagram and for Mermaid.
import { sourceKey } from '../protocol/shapes.js'
import type { Source } from '../protocol/types.js'
import type { Explanation } from './explain.js'
import type { Consuming, DrawnStep } from './marks.js'
import { sourceText } from './text.js'
import { VERDICT_WORDS } from './words.js'

export interface Box {
  key: string
  kind: 'source' | 'step' | 'gate' | 'fold'
  title: string
  note: string
  isOnPath: boolean
  source?: Source
  step?: DrawnStep
}

export interface Arrow {
  from: string
  to: string
  isOnPath: boolean
}

export interface Chart {
  boxes: Box[]
  arrows: Arrow[]
}

export const GATE_KEY = 'gate'

export const sourceBoxKey = (source: Source): string => `source ${sourceKey(source)}`

export const stepKey = (id: string): string => `step ${id}`

function stepBox(step: DrawnStep, ownRun: string | undefined): Box {
  const { repair, faults, status, run, isOnPath } = step
  const notes = [repair, ...faults, status !== 'succeeded' && status, run !== ownRun && `run ${run}`].filter(Boolean)
  return { key: stepKey(step.id), kind: 'step', title: step.label, note: notes.join(', '), isOnPath, step }
}

export function toChart({ run, answer, lineage: { steps, gate } }: Explanation): Chart {
  const boxes = new Map(steps.map((step) => [stepKey(step.id), stepBox(step, run?.id)]))
  const arrows: Arrow[] = []

  function connect(to: Box, { uses, sources }: Consuming): void {
    for (const from of uses.map(stepKey))
      arrows.push({ from, to: to.key, isOnPath: to.isOnPath && boxes.get(from)?.isOnPath === true })
    for (const source of sources) {
      const [key, isOnPath] = [sourceBoxKey(source), source.fault !== undefined]
      if (isOnPath || !boxes.has(key))
        boxes.set(key, { key, kind: 'source', title: sourceText(source), note: source.fault ?? '', isOnPath, source })
      arrows.push({ from: key, to: to.key, isOnPath })
    }
  }

  for (const box of [...boxes.values()]) if (box.step) connect(box, box.step)
  if (gate && answer) {
    const { verdict } = answer.decision
    const words = { title: answer.request, note: VERDICT_WORDS[verdict].toLowerCase() }
    const box: Box = { key: GATE_KEY, kind: 'gate', ...words, isOnPath: verdict !== 'allow' }
    connect(box, gate)
    for (const id of gate.unknown) {
      boxes.set(stepKey(id), { key: stepKey(id), kind: 'step', title: id, note: 'provenance_unknown', isOnPath: true })
      arrows.push({ from: stepKey(id), to: GATE_KEY, isOnPath: true })
    }
    boxes.set(GATE_KEY, box)
  }
  return { boxes: [...boxes.values()], arrows }
}
