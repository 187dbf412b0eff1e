// Makes each node of an agent's graph a gated node: the model, the tools, and every middleware's hooks. A middleware
// can't do that, since the hooks of others run in nodes of their own, and may call a model there.
import { isNotFound, type RereadOptions } from '../../client/index.js'
import { channelOf } from '../langgraph/channels.js'
import { gateGraph, Untraced } from '../langgraph/compile.js'
import { type Config, readChannel, type Values } from '../langgraph/engine.js'
import { denialIn } from '../langgraph/errors.js'
import { lineageIn, mergeLineage } from '../langgraph/lineage.js'
import type { CompiledGraph, GraphNode } from '../langgraph/refusals.js'
import type { NodeTask, Runner } from '../langgraph/runner.js'
import { isToolNode, type ToolRunner } from '../langgraph/tools.js'
import { TOOL_CALL } from '../langgraph/views.js'
import { assertToolAudience, type ToolAudience } from '../shared/tool-audience.js'

const MODEL_NODE = 'model_request'

/** The next node, and the counts of LangChain's limits, which must outlast the messages that were counted. */
export const BOOKKEEPING = [
  'jumpTo',
  'threadModelCallCount',
  'runModelCallCount',
  'threadToolCallCount',
  'runToolCallCount',
]

function taskOf(config: Config, isHook: boolean): Omit<NodeTask, 'body'> {
  return {
    untraced: BOOKKEEPING,
    role: isHook ? 'hook' : undefined,
    binds(written, seen) {
      const [key] = written
      if (key === null) return true
      // LangChain adds to a hook's update all the state that the hook was given.
      const isHandedBack = isHook && channelOf(config, key) !== 'reduces' && seen.isUnchanged(written)
      return !isHandedBack && !BOOKKEEPING.includes(key)
    },
  }
}

/** A hook is given only its own keys, and a tool call none: the tools node would read the state for itself. */
function stateOf(input: Values, config: Config, keys: readonly string[]): Values {
  const held = TOOL_CALL in input ? keys.map((key) => [key, readChannel(config, key)]) : []
  const lineage = mergeLineage(lineageIn({ lineage: readChannel(config, 'lineage') }), lineageIn(input))
  return { ...Object.fromEntries(held.filter(([, value]) => value !== undefined)), ...input, lineage }
}

/** The agent's tools node, which shows the model each error of a tool except a denial. */
function toolsOf(node: ToolRunner): ToolRunner {
  const handle: unknown = node.handleToolErrors
  if (typeof handle !== 'function')
    throw new Error("This release of LangChain handles a tool's errors in a way that source-recheck does not know.")
  Object.assign(node, {
    handleToolErrors: (error: unknown, call: unknown) =>
      denialIn(error) || isNotFound(error) ? undefined : handle(error, call),
  })
  // Its own `invoke` and `runTool` use private fields, so they can't be called on an object that inherits from it.
  return Object.assign(Object.create(node), { runTool: node.runTool.bind(node), invoke: node.run })
}

interface AgentOptions {
  reread: RereadOptions
  toolAudience: ToolAudience | undefined
}

function gatedNode(name: string, { bound }: GraphNode, keys: readonly string[], runner: Runner, options: AgentOptions) {
  const { reread, toolAudience } = options
  const tools = isToolNode(bound) ? toolsOf(bound) : undefined
  const isHook = /\.(before|after)_(agent|model)$/.test(name)
  return async (input: Values, config: Config) => {
    const state = stateOf(input, config, keys)
    const task = { ...taskOf(config, isHook), ...(name === MODEL_NODE && reread) }
    try {
      if (tools) return await runner.runTools(tools, state, config, { ...task, consumer: 'tool', toolAudience })
      return await runner.runNode(state, config, { ...task, body: (view, gated) => bound.invoke(view, gated) })
    } catch (error) {
      // LangChain wraps what a middleware throws.
      throw denialIn(error) ?? error
    }
  }
}

export function gateNodes(graph: CompiledGraph, runner: Runner, options: AgentOptions): void {
  if (Reflect.get(graph.channels.lineage ?? {}, 'operator') !== mergeLineage) {
    throw new TypeError("The gate needs the key `lineage` of the agent's state. Give yours another name.")
  }
  const tools = Object.values(graph.nodes).flatMap(({ bound }) => (isToolNode(bound) ? bound.tools : []))
  assertToolAudience(
    options.toolAudience,
    tools.map(({ name }) => name),
  )
  const keys = Object.keys(graph.builder?.channels ?? {}).filter((key) => key !== 'jumpTo')
  for (const [name, node] of Object.entries(graph.nodes)) {
    if (name !== '__start__') node.bound = new Untraced(gatedNode(name, node, keys, runner, options), [node.bound])
  }
  gateGraph(graph, runner)
}
