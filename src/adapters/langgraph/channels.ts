// What `gate.compile` tells a node of its graph's channels.
import * as langgraph from '@langchain/langgraph'
import { type Config, withConfigurable } from './engine.js'
import type { ChannelKind } from './lineage.js'

type Kinds = Record<string, ChannelKind>

const GRAPH = '__source_recheck_graph'
const REPLACING = ['LastValue', 'LastValueAfterFinish', 'EphemeralValue', 'AnyValue', 'UntrackedValue']

/** `(_, b) => b` and `(a, b) => b ?? a`, the usual ways to give a plain key a default. */
const TAKES_THE_UPDATE = /^\((\w+),(\w+)\)=>\2(\?\?\1)?$/

/** A channel of any type that is not known to replace its value counts as one that reduces. */
function kindOf(channel: { lc_graph_name: string; operator?: unknown; reducer?: unknown }): ChannelKind {
  if (REPLACING.includes(channel.lc_graph_name)) return 'replaces'
  const reducer = channel.operator ?? channel.reducer
  if (reducer && [langgraph.messagesStateReducer, langgraph.messagesDeltaReducer].some((each) => each === reducer))
    return 'messages'
  return TAKES_THE_UPDATE.test(String(channel.operator).replace(/\s/g, '')) ? 'replaces' : 'reduces'
}

export const kindsOf = (channels: Record<string, { lc_graph_name: string }>): Kinds =>
  Object.fromEntries(Object.entries(channels).map(([key, channel]) => [key, kindOf(channel)]))

/** A subgraph's key holds what the parent's reducer made, so it counts as reduced there too. */
export function withChannels(config: Config, own: Kinds): Config {
  const outer: Kinds = config.configurable?.[GRAPH]?.kinds ?? {}
  const kinds = { ...own, ...Object.fromEntries(Object.entries(outer).filter(([, kind]) => kind === 'reduces')) }
  return withConfigurable(config, { [GRAPH]: { namespace: config.configurable?.checkpoint_ns, kinds } })
}

/** An inner graph inherits its config, so the namespace says whose channels these are. */
export const knowsChannels = ({ configurable }: Config): boolean =>
  configurable?.[GRAPH] !== undefined && configurable[GRAPH].namespace === configurable.checkpoint_ns

export function channelOf(config: Config, key: string): ChannelKind | undefined {
  const kind: ChannelKind | undefined = config.configurable?.[GRAPH]?.kinds[key]
  return knowsChannels(config) || kind === 'reduces' ? kind : undefined
}
