// The gate's third stage: what follows from the requirements and the observations. It reads and writes nothing.
import type { Edge } from '../../protocol/facts.js'
import type { Excuse } from '../../protocol/types.js'
import type { RequestContext } from '../request/context.js'
import { type Mismatch, notExcused } from './compare.js'
import type { Findings } from './decide.js'
import { excusesOf } from './excuses.js'
import { type Fault, toReasons } from './fault.js'
import { judgeEach } from './filter.js'
import type { Observations } from './observe.js'
import type { Allowed } from './question.js'
import { reached } from './reach.js'
import { planRepair } from './repair.js'
import type { Requirements } from './requirements.js'
import { edgesOf, rootsOf } from './uses.js'

export interface Outcome extends Pick<Allowed, 'results'> {
  /** Any of these denies the request. */
  faults: Mismatch[]
  /** These don't. */
  noticed: Fault[]
  /** The ids of the steps that a filter found stale. */
  dropped?: string[]
  excused: Excuse[]
  /** What an allow adds to the gated step. */
  edges: Edge[]
}

/** With no reasons, it is an allow. */
export interface Verdict extends Pick<Allowed, 'newEdges' | 'results'>, Pick<Outcome, 'faults'> {
  findings: Findings & ReturnType<typeof planRepair>
  requirements: Requirements
  observations: Observations
}

function judgeTogether(requirements: Requirements, stored: Fault[], observations: Observations): Outcome {
  const { uses, own } = requirements
  const faults = [...uses.flatMap((use) => use.faults), ...stored]
  const notEdited = notExcused(observations.mismatches, observations.links)
  const counted = reached(requirements, rootsOf(uses, own), notEdited)
  return {
    faults: [...faults, ...counted.filter(({ isAdmitted }) => !isAdmitted)],
    noticed: counted.filter(({ isAdmitted }) => isAdmitted),
    excused: excusesOf(observations, notEdited, counted),
    edges: edgesOf(uses),
    results: [],
  }
}

/** `later` are the faults that the store has gained since the requirements were loaded. */
export async function judge(
  { deadline }: RequestContext,
  requirements: Requirements,
  observations: Observations,
  later: Fault[] = [],
): Promise<Verdict> {
  const { question, lineage, own } = requirements
  const judgeUses = question.action === 'filter' ? judgeEach : judgeTogether
  const { faults, noticed, dropped, excused, edges, results } = await judgeUses(
    requirements,
    [...requirements.faults, ...later],
    observations,
    deadline,
  )
  const findings: Verdict['findings'] = { reasons: toReasons(faults, lineage), ...planRepair(requirements, faults) }
  if (question.action === 'filter' || question.onChange === 'reread') findings.notices = toReasons(noticed, lineage)
  if (dropped?.length) findings.dropped = dropped
  if (excused.length > 0) findings.excused = excused
  const byText = new Map(edges.map((edge) => [JSON.stringify(edge), edge]))
  for (const edge of own?.uses ?? []) byText.delete(JSON.stringify(edge))
  return { findings, faults, newEdges: [...byText.values()], results, requirements, observations }
}
