import type { BaseMessage } from '@langchain/core/messages'
import type { LangGraphRunnableConfig } from '@langchain/langgraph'
import * as langchain from 'langchain'
import manifest from 'langchain/package.json' with { type: 'json' }
import type { CompiledGraph } from '../langgraph/refusals.js'
import type { Rewind } from '../langgraph/repair.js'
import { type GateOptions, Runner } from '../langgraph/runner.js'
import type { Graph } from '../langgraph/snapshots.js'
import { LANGGRAPH } from '../langgraph/version.js'
import { assertSupported } from '../shared/versions.js'
import { gatedMiddleware } from './middleware.js'
import { gateNodes, TOOL_CALL } from './nodes.js'

export interface Gate {
  /** As LangChain's `createAgent`. Each model call, tool call and hook runs only if what it sees passes the gate. */
  createAgent: typeof langchain.createAgent
  /** What takes the messages that no longer pass out of a thread. Send it ahead of the next input. */
  staleMessages(
    agent: { graph: Graph },
    config: LangGraphRunnableConfig,
    options?: { noteEffects?: boolean },
  ): Promise<BaseMessage[]>
  /** Discards the stale steps and finds the checkpoint before them. Throws `error` if running again can't help. */
  repair(agent: { graph: Graph }, config: LangGraphRunnableConfig, error: unknown): Promise<Rewind>
}

interface Agent {
  graph: unknown
  withConfig(config: object): Agent
}

export function createGate(options: GateOptions): Gate {
  assertSupported('LangChain', [{ name: 'langchain', installed: manifest.version, oldest: ['1.6.0'] }, ...LANGGRAPH])
  const { inputs = [] } = options
  const runner = new Runner({ ...options, inputs: Array.isArray(inputs) ? [...inputs, TOOL_CALL] : inputs })

  function gated(agent: Agent): Agent {
    gateNodes(agent.graph as CompiledGraph, runner)
    // It builds the graph anew.
    const withConfig = agent.withConfig.bind(agent)
    return Object.assign(agent, { withConfig: (config: object) => gated(withConfig(config)) })
  }

  const createAgent = (params: Parameters<typeof langchain.createAgent>[0]) =>
    gated(langchain.createAgent({ ...params, middleware: gatedMiddleware(params.middleware ?? []) }))

  return {
    createAgent: createAgent as unknown as typeof langchain.createAgent,
    staleMessages: ({ graph }, config, cut) => runner.staleMessages(graph, config, cut?.noteEffects),
    repair: ({ graph }, config, error) => runner.repair(graph, config, error),
  }
}
