// The graphs that can't be gated as they are built.
import type { Runnable } from '@langchain/core/runnables'
import { cacheRefusal } from './cache-watch.js'

export interface GraphNode {
  bound: Runnable
  writers: Runnable[]
  /** The keys that the node gets. */
  channels: object
  cachePolicy?: unknown
  isErrorHandler?: boolean
  getNode(): Runnable | undefined
}

/** What the adapter needs of a compiled graph. */
export interface CompiledGraph {
  nodes: Record<string, GraphNode>
  channels: Record<string, { lc_graph_name: string }>
  outputChannels: string | string[]
  builder?: { _inputDefinition?: object; channels?: object }
}

/** What `gate.node` has returned. */
export const gatedNodes = new WeakSet<object>()

export const isGraph = (action: object): action is CompiledGraph => Reflect.get(action, 'lg_is_pregel') === true

function losesLineage({ bound, channels }: GraphNode): boolean {
  if (!(isGraph(bound) && 'lineage' in bound.channels)) return false
  const { outputChannels, builder } = bound
  return !(
    'lineage' in channels &&
    outputChannels.includes('lineage') &&
    'lineage' in (builder?._inputDefinition ?? channels)
  )
}

export function refuseUngatable(graph: CompiledGraph): void {
  if (!('lineage' in graph.channels))
    throw new TypeError('The state has no `lineage`. Add ...LineageAnnotation.spec to it.')
  for (const [name, node] of Object.entries(graph.nodes)) {
    const { bound } = node
    const isGated =
      gatedNodes.has(bound) ||
      gatedNodes.has(Reflect.get(bound, 'func')) ||
      (isGraph(bound) && 'lineage' in bound.channels)
    if (isGated && node.cachePolicy) throw cacheRefusal(name)
    if (losesLineage(node)) {
      throw new TypeError(
        `The input or output schema of the subgraph "${name}" leaves out \`lineage\`. Add ...LineageAnnotation.spec to both.`,
      )
    }
  }
}
