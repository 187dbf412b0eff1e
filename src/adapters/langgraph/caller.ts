// The node that runs a graph. The config tells, since the graph may run in a queue, or go on after that node has ended.
import { thisBody } from '../../client/adapter.js'
import { type Config, withConfigurable } from './engine.js'

const CALLER = '__source_recheck_caller'

type Caller = <T>(inner: Config, work: (audience: readonly string[]) => Promise<T>) => Promise<T>

/** Call it in the node's body. A function, so that nothing of it is saved or sent along with the config. */
export function withCaller(config: Config, toolAudience: readonly string[]): Config {
  const body = thisBody()
  const caller: Caller = (inner, work) => {
    // A queue that was made in a node keeps that node's config for good, and may serve other threads.
    const isUnrelated = !body.isOpen && inner.configurable?.thread_id !== config.configurable?.thread_id
    return isUnrelated ? work([]) : body.rejoin(() => work(toolAudience))
  }
  return withConfigurable(config, { [CALLER]: caller })
}

/** Runs a task as a part of the node that runs its graph. `work` gets the audience of that node's tool calls. */
export const forCaller: Caller = (config, work) => {
  const caller: Caller | undefined = config.configurable?.[CALLER]
  return caller ? caller(config, work) : work([])
}
