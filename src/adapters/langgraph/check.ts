// Passes the gate for all that a thread shows: its state, and what its waiting or failed tasks have left.
import type { StateSnapshot } from '@langchain/langgraph'
import type { Decision, Run, StepRecord, Use } from '../../client/index.js'
import { withoutAncestors } from './compact.js'
import type { Config } from './engine.js'
import { lineageIn } from './lineage.js'
import { type Graph, innerState } from './snapshots.js'
import { type Sight, trace } from './trace.js'

export interface CheckOptions {
  /** Who is shown the thread this time, besides its own audience. */
  audience?: readonly string[] | undefined
}

type ThreadSight = Pick<Sight, 'inputs' | 'untraced'>

/** A discarded try counts until a later one has succeeded, since the checkpoint may still hold its question. */
function triesOf(steps: readonly StepRecord[], { id, name }: StateSnapshot['tasks'][number]): Use[] {
  const tries = steps.filter((step) => step.name === `${name}#${id}`)
  const last = tries.findLastIndex(({ status }) => status === 'succeeded')
  return tries
    .filter(({ status }, index) => status !== 'discarded' || index > last)
    .map((step) => ({ stepId: step.id, unfinished: true }))
}

export async function checkThread(
  run: Run,
  graph: Graph,
  config: Config,
  { audience, ...sight }: ThreadSight & CheckOptions,
): Promise<Decision> {
  const latest = await graph.getState(config)
  const steps = await run.steps()

  async function usesOf(snapshot: StateSnapshot): Promise<Use[]> {
    const lineage = lineageIn(snapshot.values)
    const { uses, used } = trace({ ...snapshot.values, lineage }, { ...sight, config: {} })
    // A task's question or error may quote what it has read, and is under no key.
    const tasks = snapshot.tasks.map(async (task) => [
      ...triesOf(steps, task),
      ...(await usesOf(await innerState(graph, snapshot, task))),
    ])
    // What no step wrote in an inner graph's state came from the task that runs it.
    const state = withoutAncestors(snapshot === latest ? uses : used, lineage, false)
    return [...state, ...(await Promise.all(tasks)).flat()]
  }

  return run.gate(await usesOf(latest), { consumer: 'recall', audience })
}
