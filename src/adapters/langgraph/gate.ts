import type { RemoveMessage } from '@langchain/core/messages'
import type { LangGraphRunnableConfig } from '@langchain/langgraph'
import { hashValue } from '../../client/hash.js'
import { type Client, isDenied, type Run } from '../../client/index.js'
import { type NodeOptions, runNode } from './node.js'
import { type Graph, type Rewind, rewind, staleMessages } from './repair.js'

export interface GateOptions {
  client: Client
  /** Whose rights count. A thread has one actor. */
  actor: string | ((config: LangGraphRunnableConfig) => string)
  /** The keys of the state that may hold what no gated node wrote: the graph's input, and defaults. */
  inputs?: readonly string[]
}

type Action<State, Update> = (state: State, config: LangGraphRunnableConfig) => Update

export interface Gate<GraphState = unknown> {
  /** Wraps a node, so that it runs as a step, and only if all that it sees of the state passes the gate. */
  node<Update, State = GraphState>(
    action: Action<State, Update> | { invoke: Action<State, Update> },
    options?: NodeOptions,
  ): Action<State, Promise<Awaited<Update>>>
  /** Discards the stale steps and finds the checkpoint before them. Throws `error` if running again can't help. */
  repair(graph: Graph, config: LangGraphRunnableConfig, error: unknown): Promise<Rewind>
  /** Removals for the thread's `messages` that no longer pass. Send them ahead of the next input. */
  staleMessages(graph: Graph, config: LangGraphRunnableConfig): Promise<RemoveMessage[]>
}

function runIdOf(threadId: unknown): string | undefined {
  if (threadId === undefined) return undefined
  const id = String(threadId)
  return /^[A-Za-z0-9][\w.:@-]{0,127}$/.test(id) ? id : hashValue(id)
}

/** `createGate<typeof State.State>(…)` types the state of nodes that are written inline. */
export function createGate<GraphState = unknown>({ client, actor, inputs = [] }: GateOptions): Gate<GraphState> {
  if (typeof client?.run !== 'function') throw new TypeError('`client` must be a source-recheck client.')
  if (!Array.isArray(inputs)) throw new TypeError('`inputs` must be a list of keys of the state.')

  const runOf = (config: LangGraphRunnableConfig): Promise<Run> =>
    client.run({
      id: runIdOf(config.configurable?.thread_id),
      actor: typeof actor === 'function' ? actor(config) : actor,
      signal: config.signal,
    })

  return {
    node<Update, State>(action: Action<State, Update> | { invoke: Action<State, Update> }, options: NodeOptions = {}) {
      if ('handleToolErrors' in action && action.handleToolErrors) {
        throw new TypeError('This ToolNode would show a denial to the model. Create it with handleToolErrors: false.')
      }
      if (!Array.isArray(options.reads ?? [])) throw new TypeError('`reads` must be a list of keys of the state.')
      const invoke = typeof action === 'function' ? action : action.invoke.bind(action)
      return async (state: State, config: LangGraphRunnableConfig): Promise<Awaited<Update>> => {
        const body = (view: unknown) => invoke(view as State, config)
        const task = { ...options, run: await runOf(config), inputs, config, body }
        return (await runNode(state as Record<string, unknown>, task)) as Awaited<Update>
      }
    },

    async repair(graph, config, error) {
      if (!isDenied(error)) throw error
      return rewind(await runOf(config), graph, config, error)
    },

    staleMessages: async (graph, config) => staleMessages(await runOf(config), (await graph.getState(config)).values),
  }
}
