// What `gate.compile` adds to a compiled graph. Only that graph's own nodes are changed.
import { HumanMessage } from '@langchain/core/messages'
import { Runnable } from '@langchain/core/runnables'
import type { NodeError } from '@langchain/langgraph'
import { isRecord } from '../shared/values.js'
import { cacheRefusal } from './cache-watch.js'
import { channelOf, kindsOf, withChannels } from './channels.js'
import { unusedSteps } from './compact.js'
import { digest, formsOf, isEmpty, isTyped, piecesOf } from './digest.js'
import { gateEdges } from './edges.js'
import { type Config, nodeOf, readChannel, type Values } from './engine.js'
import { copyOf, denialIn, usesOfError, wasDenial } from './errors.js'
import { type LineageUpdate, lineageIn } from './lineage.js'
import { isAnswer } from './pause.js'
import { type CompiledGraph, type GraphNode, refuseUngatable } from './refusals.js'
import type { Runner } from './runner.js'
import { isUpdate, lineageAddedBy, overwrittenBy, type Written, writtenBy } from './update.js'

type Action = (state: Values, config: Config) => Promise<unknown>

/** Unlike a RunnableLambda, it adds nothing to traces and streams. */
export class Untraced extends Runnable<Values, unknown, Config> {
  lc_namespace = ['source-recheck']

  constructor(
    private readonly action: Action,
    /** LangGraph looks here for subgraphs. */
    readonly steps: unknown[] = [],
  ) {
    super()
  }

  invoke(input: Values, config: Config = {}): Promise<unknown> {
    return this.action(input, config)
  }
}

/** Runs for the input and for `updateState` too, and before the node's own handle is written. */
const noteOverwrites = new Untraced(async (result, config) => {
  const update = { overwritten: overwrittenBy(result) } satisfies LineageUpdate
  if (update.overwritten.length > 0) config.configurable?.__pregel_send([['lineage', update]])
  return result
})

/** The handler runs as a gated node, and never for a denial. */
function gatedHandler(handler: GraphNode['bound'], graph: CompiledGraph, runner: Runner): Action {
  return async (state, config) => {
    const { node, error }: NodeError = config.configurable?.__pregel_node_error ?? {}
    const denial = denialIn(error)
    if (denial) throw copyOf(denial)
    if (wasDenial(error)) {
      // On a resume LangGraph goes straight to the handler. The node gets its turn, with its edges.
      await graph.nodes[node]
        ?.getNode()
        ?.invoke(state, { ...config, metadata: { ...config.metadata, langgraph_node: node } })
      return undefined
    }
    const alsoUses = await usesOfError(await runner.runOf(config), node, error)
    return runner.runNode(state, config, { alsoUses, body: (view, gated) => handler.invoke(view, gated) })
  }
}

/** Whether a write adds something that would pass with no step: a value for an input, or a typed message. */
function needsNoStep([key, value]: Written, state: Values, config: Config, inputs: readonly string[]): boolean {
  const old = key === null ? undefined : state[key]
  if (key !== null && inputs.includes(key) && !isEmpty(value) && digest(value) !== digest(old)) return true
  const isChat = key !== null && (key === 'messages' || channelOf(config, key) === 'messages')
  const known = new Set(piecesOf(old).map(digest))
  return formsOf(value)
    .map((form) => (isChat && typeof form === 'string' ? new HumanMessage(form) : form))
    .some((form) => isTyped(form) && !known.has(digest(form)) && !isAnswer(config, form))
}

/**
 * What an ungated node writes is denied where it is used, except for typed messages and inputs, which need no step.
 * It may have built those from the state, so a step that uses the state answers for them.
 */
function watchedNode({ bound, cachePolicy }: GraphNode, runner: Runner): Action {
  return async (state, config) => {
    const result: unknown = await bound.invoke(state, config)
    // A node's own input schema, or a `Send`, may leave the channel out.
    const isTraced = isRecord(state) && 'lineage' in state
    const lineage = lineageIn(isTraced ? state : { lineage: readChannel(config, 'lineage') })
    const given = new Set(lineage.map(({ step }) => step))
    const isGated = lineageAddedBy(result).some(({ step }) => !given.has(step))
    if (isGated && cachePolicy) throw cacheRefusal(nodeOf(config))
    if (isGated || given.size === 0 || !isUpdate(result)) return result
    const binds = (written: Written) => needsNoStep(written, state, config, runner.inputs)
    if (!writtenBy(result).some(binds)) return result
    if (cachePolicy) throw cacheRefusal(nodeOf(config))
    return runner.runNode(isTraced ? state : { ...state, lineage }, config, { body: () => result, binds })
  }
}

/**
 * A turn's start is the one moment at which no other task holds a copy of the channel. Such a copy, like an input that
 * has `lineage`, would bring the handles back, and out of order.
 */
function startOfTurn(keys: readonly string[], { inputs }: Runner): Action {
  return async (input, config) => {
    const isInner = String(config.configurable?.checkpoint_ns).includes('|')
    if (isInner || !isRecord(input) || 'lineage' in input) return input
    const state = Object.fromEntries(keys.map((key) => [key, readChannel(config, key)]))
    const update = { unused: unusedSteps(state, input, { config, inputs }) } satisfies LineageUpdate
    if (update.unused.length > 0) config.configurable?.__pregel_send([['lineage', update]])
    return input
  }
}

function actionOf(name: string, node: GraphNode, graph: CompiledGraph, runner: Runner): Action {
  if (name === '__start__') return startOfTurn(Object.keys(graph.builder?.channels ?? {}), runner)
  return node.isErrorHandler ? gatedHandler(node.bound, graph, runner) : watchedNode(node, runner)
}

export function gateGraph(graph: CompiledGraph, runner: Runner): void {
  refuseUngatable(graph)
  const kinds = kindsOf(graph.channels)
  for (const [name, node] of Object.entries(graph.nodes)) {
    gateEdges(node.writers, runner)
    node.writers.unshift(noteOverwrites)
    const action = actionOf(name, node, graph, runner)
    node.bound = new Untraced((state, config) => action(state, withChannels(config, kinds)), [node.bound])
  }
}
