import type { BaseMessage, RemoveMessage } from '@langchain/core/messages'
import type { LangGraphRunnableConfig } from '@langchain/langgraph'
import { assertRereadOptions } from '../../client/adapter.js'
import type { Decision } from '../../client/index.js'
import { assertToolAudience } from '../shared/tool-audience.js'
import { assertSupported } from '../shared/versions.js'
import type { Body } from './body.js'
import { knowsChannels } from './channels.js'
import type { CheckOptions } from './check.js'
import { gateGraph } from './compile.js'
import type { Config, Values } from './engine.js'
import type { NodeOptions } from './node.js'
import { type CompiledGraph, gatedNodes, isGraph } from './refusals.js'
import type { Rewind } from './repair.js'
import { type GateOptions, Runner } from './runner.js'
import type { Graph } from './snapshots.js'
import type { StaleOptions } from './stale-messages.js'
import { isToolNode } from './tools.js'
import { LANGGRAPH } from './version.js'

type Action<State, Update> = (state: State, config: LangGraphRunnableConfig) => Update

export interface Gate<GraphState = unknown> {
  /** Wraps a node, so that it runs as a step, and only if all that it sees of the state passes the gate. */
  node<Update, State = GraphState>(
    action: Action<State, Update> | { invoke: Action<State, Update> },
    options?: NodeOptions,
  ): Action<State, Promise<Awaited<Update>>>
  /** As `builder.compile(options)`, and gates what a node can't see: reducers, error handlers and caches. */
  compile<Options, Compiled>(builder: { compile(options?: Options): Compiled }, options?: NoInfer<Options>): Compiled
  /** Passes the gate for the thread's state, interrupts, errors and subgraphs, before you show them. */
  check(graph: Graph, config: LangGraphRunnableConfig, options?: CheckOptions): Promise<Decision>
  /** Discards the stale steps and finds the checkpoint before them. Throws `error` if running again can't help. */
  repair(graph: Graph, config: LangGraphRunnableConfig, error: unknown): Promise<Rewind>
  /** Removals for the thread's `messages` that no longer pass. Send them ahead of the next input. */
  staleMessages(graph: Graph, config: LangGraphRunnableConfig): Promise<RemoveMessage[]>
  /** With `noteEffects`, here or on the gate, a note takes the place of each round in which a tool ran. */
  staleMessages(graph: Graph, config: LangGraphRunnableConfig, options: StaleOptions): Promise<BaseMessage[]>
}

const NOT_COMPILED =
  'This graph was compiled without gate.compile, so the gate cannot see its reducers, cachePolicy or errorHandler. ' +
  'Use gate.compile(builder, options) in place of builder.compile(options).'

/** LangGraph finds a subgraph, as for `getState`, only among the `steps` of a runnable. */
const exposing = <Node extends object>(node: Node, graph: object): Node =>
  Object.assign(node, { lc_runnable: true, invoke: node, steps: [graph], getName: () => 'gated' })

function assertMayReread(action: object, options: NodeOptions): void {
  assertRereadOptions(options)
  const { onChange, effect, consumer = 'prompt' } = options
  if (onChange !== 'reread' || !(effect || consumer !== 'prompt' || isToolNode(action) || isGraph(action))) return
  throw new TypeError(
    "onChange: 'reread' is for a node that only calls a model: not for tools, a graph, an effect or another consumer.",
  )
}

/** `createGate<typeof State.State>(…)` types the state of nodes that are written inline. */
export function createGate<GraphState = unknown>(gateOptions: GateOptions): Gate<GraphState> {
  assertSupported('LangGraph', LANGGRAPH)
  if ('onChange' in gateOptions) throw new TypeError('Give `onChange` to gate.node, for each node that calls a model.')
  if ('toolAudience' in gateOptions) throw new TypeError('Give `toolAudience` to gate.node, with the ToolNode.')
  const runner = new Runner(gateOptions)

  async function runAction(action: Body | { invoke: Body }, options: NodeOptions, state: Values, given: Config) {
    if (!knowsChannels(given)) runner.warn(NOT_COMPILED)
    // A graph's own store is used only where its parent has none.
    const config: Config = isGraph(action) ? { ...given, store: given.store ?? Reflect.get(action, 'store') } : given
    if (isToolNode(action)) return runner.runTools(action, state, config, options)
    const body = typeof action === 'function' ? action : action.invoke.bind(action)
    return runner.runNode(state, config, { ...options, body })
  }

  return {
    node<Update, State>(action: Action<State, Update> | { invoke: Action<State, Update> }, options: NodeOptions = {}) {
      if ('handleToolErrors' in action && action.handleToolErrors) {
        throw new TypeError('This ToolNode would show a denial to the model. Create it with handleToolErrors: false.')
      }
      if (!Array.isArray(options.reads ?? [])) throw new TypeError('`reads` must be a list of keys of the state.')
      assertMayReread(action, options)
      assertToolAudience(options.toolAudience, isToolNode(action) ? action.tools.map(({ name }) => name) : [])
      const node = (state: State, config: Config) =>
        runAction(action as Body, options, state as Values, config) as Promise<Awaited<Update>>
      gatedNodes.add(node)
      return isGraph(action) ? exposing(node, action) : node
    },

    compile(builder, options) {
      if (typeof builder?.compile !== 'function')
        throw new TypeError('gate.compile takes a StateGraph that is not yet compiled.')
      const graph = builder.compile(options)
      gateGraph(graph as CompiledGraph, runner)
      return graph
    },

    check: (graph, config, options) => runner.check(graph, config, options),

    repair: (graph, config, error) => runner.repair(graph, config, error),

    staleMessages: (graph: Graph, config: Config, options?: StaleOptions) =>
      runner.staleMessages(graph, config, options) as Promise<RemoveMessage[]>,
  }
}
