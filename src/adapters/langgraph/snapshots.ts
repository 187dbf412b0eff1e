// Reads a thread's checkpoints.
import type { StateSnapshot } from '@langchain/langgraph'
import { isRecord } from '../shared/values.js'
import type { Config } from './engine.js'

/** A compiled graph that has a checkpointer. */
export interface Graph {
  getState(config: Config): Promise<StateSnapshot>
  updateState(config: Config, values: unknown, asNode?: string): Promise<Config>
  nodes?: Record<string, { cachePolicy?: unknown }>
  clearCache?(): Promise<void>
}

/** A task's result as its node returned it. An `Overwrite` adds a first write to `lineage`, and an edge may add a last one. */
export function updateOf(result: unknown): unknown {
  if (!(isRecord(result) && isRecord(result.lineage) && Array.isArray(result.lineage.$writes))) return result
  return { ...result, lineage: result.lineage.$writes.filter(Array.isArray).flat() }
}

/**
 * The state, with all that a superstep which did not finish has made: the updates of its finished tasks, and the
 * states of the inner graphs of the others. `getState` leaves out the inner graph of a task that failed.
 */
export async function workUnder(graph: Graph, snapshot: StateSnapshot): Promise<unknown[]> {
  const work = snapshot.tasks.map(async (task) =>
    task.result ? [updateOf(task.result)] : workUnder(graph, await innerState(graph, snapshot, task)),
  )
  return [snapshot.values, ...(await Promise.all(work)).flat()]
}

/** The state of the graph that a task runs. It is empty if there is none. */
export function innerState(graph: Graph, { config }: StateSnapshot, task: { id: string; name: string }) {
  const { thread_id, checkpoint_ns: outer } = config.configurable ?? {}
  const checkpoint_ns = [outer, `${task.name}:${task.id}`].filter(Boolean).join('|')
  return graph.getState({ configurable: { thread_id, checkpoint_ns } })
}
