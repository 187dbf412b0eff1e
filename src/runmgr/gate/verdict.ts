// The gate's third stage: what follows from the requirements and the observations. Pure.
import type { Edge } from '../../protocol/facts.js'
import type { Decision } from '../../protocol/types.js'
import { notExcused } from './compare.js'
import { type Fault, toReasons } from './fault.js'
import { judgeEach } from './filter.js'
import type { Observations } from './observe.js'
import type { Allowed } from './question.js'
import { planRepair } from './repair.js'
import type { Requirements } from './requirements.js'
import { edgesOf } from './uses.js'

export interface Outcome extends Pick<Allowed, 'results'> {
  /** Any of these denies the request. */
  faults: Fault[]
  /** What an allow adds to the gated step. */
  edges: Edge[]
}

/** With no reasons, it is an allow. */
export interface Verdict extends Pick<Decision, 'reasons' | 'redo' | 'drop'>, Pick<Allowed, 'newEdges' | 'results'> {
  requirements: Requirements
  observations: Observations
}

function judgeTogether({ uses }: Requirements, stored: Fault[], { mismatches, links }: Observations): Outcome {
  const faults = [...uses.flatMap((use) => use.faults), ...stored, ...notExcused(mismatches, links)]
  return { faults, edges: edgesOf(uses), results: [] }
}

/** `later` are the faults that the store has gained since the requirements were loaded. */
export function judge(requirements: Requirements, observations: Observations, later: Fault[] = []): Verdict {
  const { question, lineage, own } = requirements
  const judgeUses = question.action === 'filter' ? judgeEach : judgeTogether
  const { faults, edges, results } = judgeUses(requirements, [...requirements.faults, ...later], observations)
  const { redo, drop } = planRepair(requirements, faults)
  const byText = new Map(edges.map((edge) => [JSON.stringify(edge), edge]))
  for (const edge of own?.uses ?? []) byText.delete(JSON.stringify(edge))
  const newEdges = [...byText.values()]
  return { reasons: toReasons(faults, lineage), redo, drop, newEdges, results, requirements, observations }
}
