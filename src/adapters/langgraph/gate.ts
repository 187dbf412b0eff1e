import type { BaseMessage, RemoveMessage } from '@langchain/core/messages'
import type { LangGraphRunnableConfig } from '@langchain/langgraph'
import { hashValue } from '../../client/hash.js'
import { type Client, isDenied, type Run } from '../../client/index.js'
import type { Body } from './body.js'
import { knowsChannels } from './channels.js'
import { gateGraph } from './compile.js'
import type { Config, Values } from './engine.js'
import { denialIn } from './errors.js'
import { type NodeOptions, runNode } from './node.js'
import { type CompiledGraph, gatedNodes, isGraph } from './refusals.js'
import { type Rewind, rewind } from './repair.js'
import type { Graph } from './snapshots.js'
import { staleMessages } from './stale-messages.js'
import { isToolNode, ToolRound } from './tools.js'

export interface GateOptions {
  client: Client
  /** Whose rights count. A thread has one actor. */
  actor: string | ((config: LangGraphRunnableConfig) => string)
  /** The keys of the state that may hold what no gated node wrote: the graph's input, and defaults. */
  inputs?: readonly string[]
  /** Keeps an agent from repeating a tool call after a denial: `staleMessages` leaves notes, and `repair` refuses. */
  noteEffects?: boolean
  /** In each `ToolNode`, a source that is missing or hidden is reported to the model as not found. */
  reportNotFound?: boolean
}

type Action<State, Update> = (state: State, config: LangGraphRunnableConfig) => Update

export interface Gate<GraphState = unknown> {
  /** Wraps a node, so that it runs as a step, and only if all that it sees of the state passes the gate. */
  node<Update, State = GraphState>(
    action: Action<State, Update> | { invoke: Action<State, Update> },
    options?: NodeOptions,
  ): Action<State, Promise<Awaited<Update>>>
  /** As `builder.compile(options)`, and gates what a node can't see: reducers, error handlers and caches. */
  compile<Options, Compiled>(builder: { compile(options?: Options): Compiled }, options?: NoInfer<Options>): Compiled
  /** Discards the stale steps and finds the checkpoint before them. Throws `error` if running again can't help. */
  repair(graph: Graph, config: LangGraphRunnableConfig, error: unknown): Promise<Rewind>
  /** Removals for the thread's `messages` that no longer pass. Send them ahead of the next input. */
  staleMessages(graph: Graph, config: LangGraphRunnableConfig): Promise<RemoveMessage[]>
  /** With `noteEffects`, here or on the gate, a note takes the place of each round in which a tool ran. */
  staleMessages(
    graph: Graph,
    config: LangGraphRunnableConfig,
    options: { noteEffects?: boolean },
  ): Promise<BaseMessage[]>
}

function runIdOf(threadId: unknown): string | undefined {
  if (threadId === undefined) return undefined
  const id = String(threadId)
  return /^[A-Za-z0-9][\w.:@-]{0,127}$/.test(id) ? id : hashValue(id)
}

const NOT_COMPILED =
  'This graph was compiled without gate.compile, so the gate cannot see its reducers, cachePolicy or errorHandler. ' +
  'Use gate.compile(builder, options) in place of builder.compile(options).'

/** LangGraph finds a subgraph, as for `getState`, only among the `steps` of a runnable. */
const exposing = <Node extends object>(node: Node, graph: object): Node =>
  Object.assign(node, { lc_runnable: true, invoke: node, steps: [graph], getName: () => 'gated' })

/** `createGate<typeof State.State>(…)` types the state of nodes that are written inline. */
export function createGate<GraphState = unknown>(gateOptions: GateOptions): Gate<GraphState> {
  const { client, actor, inputs = [], noteEffects = false } = gateOptions
  if (typeof client?.run !== 'function') throw new TypeError('`client` must be a source-recheck client.')
  if (!Array.isArray(inputs)) throw new TypeError('`inputs` must be a list of keys of the state.')

  const warned = new Set<string>()
  function warn(message: string) {
    if (!warned.has(message)) console.warn(`source-recheck: ${message}`)
    warned.add(message)
  }

  const runOf = (config: Config): Promise<Run> =>
    client.run({
      id: runIdOf(config.configurable?.thread_id),
      actor: typeof actor === 'function' ? actor(config) : actor,
      signal: config.signal,
    })

  async function runAction(action: Body | { invoke: Body }, options: NodeOptions, state: Values, given: Config) {
    if (!knowsChannels(given)) warn(NOT_COMPILED)
    // A graph's own store is used only where its parent has none.
    const config: Config = isGraph(action) ? { ...given, store: given.store ?? Reflect.get(action, 'store') } : given
    const run = await runOf(config)
    const task = { ...options, run, inputs, config, warn }
    if (!isToolNode(action)) {
      return runNode(state, { ...task, body: typeof action === 'function' ? action : action.invoke.bind(action) })
    }
    const round = new ToolRound(action, run, noteEffects)
    const reportNotFound = options.reportNotFound ?? gateOptions.reportNotFound
    return runNode(state, { ...task, reportNotFound, body: round.body }).catch(async (error) => {
      if (isDenied(error)) await round.recordEffects()
      throw error
    })
  }

  return {
    node<Update, State>(action: Action<State, Update> | { invoke: Action<State, Update> }, options: NodeOptions = {}) {
      if ('handleToolErrors' in action && action.handleToolErrors) {
        throw new TypeError('This ToolNode would show a denial to the model. Create it with handleToolErrors: false.')
      }
      if (!Array.isArray(options.reads ?? [])) throw new TypeError('`reads` must be a list of keys of the state.')
      const node = (state: State, config: Config) =>
        runAction(action as Body, options, state as Values, config) as Promise<Awaited<Update>>
      gatedNodes.add(node)
      return isGraph(action) ? exposing(node, action) : node
    },

    compile(builder, options) {
      if (typeof builder?.compile !== 'function')
        throw new TypeError('gate.compile takes a StateGraph that is not yet compiled.')
      const graph = builder.compile(options)
      gateGraph(graph as CompiledGraph, {
        inputs,
        runOf,
        runNode: async (state, config, task) =>
          runNode(state, { run: await runOf(config), ...task, inputs, config, warn }),
      })
      return graph
    },

    async repair(graph, config, error) {
      const denial = denialIn(error)
      if (!denial) throw error
      return rewind(await runOf(config), graph, config, denial, noteEffects)
    },

    staleMessages: async (graph: Graph, config: Config, options?: { noteEffects?: boolean }) =>
      staleMessages(await runOf(config), graph, config, options?.noteEffects ?? noteEffects) as Promise<
        RemoveMessage[]
      >,
  }
}
