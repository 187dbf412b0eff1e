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

/** A task's result as its node returned it. An `Overwrite` adds a first write to `lineage`. */
export function updateOf(result: unknown): unknown {
  if (!(isRecord(result) && isRecord(result.lineage) && Array.isArray(result.lineage.$writes))) return result
  return { ...result, lineage: result.lineage.$writes.at(-1) }
}

/**
 * The state, with all that a superstep which did not finish has made: the updates of its finished tasks, and the
 * states of the inner graphs of the others. `getState` leaves out the inner graph of a task that failed.
 */
export async function workUnder(graph: Graph, { values, tasks, config }: StateSnapshot): Promise<unknown[]> {
  const { thread_id, checkpoint_ns: outer } = config.configurable ?? {}
  const work = tasks.map(async ({ id, name, result }) => {
    const checkpoint_ns = [outer, `${name}:${id}`].filter(Boolean).join('|')
    if (result) return [updateOf(result)]
    return workUnder(graph, await graph.getState({ configurable: { thread_id, checkpoint_ns } }))
  })
  return [values, ...(await Promise.all(work)).flat()]
}
