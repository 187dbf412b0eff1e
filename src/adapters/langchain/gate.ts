import type { BaseMessage } from '@langchain/core/messages'
import type { LangGraphRunnableConfig } from '@langchain/langgraph'
import * as langchain from 'langchain'
import manifest from 'langchain/package.json' with { type: 'json' }
import { assertRereadOptions } from '../../client/adapter.js'
import type { Decision, RereadOptions } from '../../client/index.js'
import type { CheckOptions } from '../langgraph/check.js'
import type { CompiledGraph } from '../langgraph/refusals.js'
import type { Rewind } from '../langgraph/repair.js'
import { type GateOptions as GraphOptions, Runner } from '../langgraph/runner.js'
import type { Graph } from '../langgraph/snapshots.js'
import type { StaleOptions } from '../langgraph/stale-messages.js'
import { LANGGRAPH } from '../langgraph/version.js'
import { TOOL_CALL } from '../langgraph/views.js'
import type { ToolAudience } from '../shared/tool-audience.js'
import { assertSupported } from '../shared/versions.js'
import { gatedMiddleware } from './middleware.js'
import { BOOKKEEPING, gateNodes } from './nodes.js'

export interface GateOptions extends GraphOptions, RereadOptions {
  /** By tool name: whom a call shows its arguments to, such as `{ send: ({ to }) => [to] }`. */
  toolAudience?: ToolAudience | undefined
}

export interface Gate {
  /** As LangChain's `createAgent`. Each model call, tool call and hook runs only if what it sees passes the gate. */
  createAgent: typeof langchain.createAgent
  /** What takes the messages that no longer pass out of a thread. Send it ahead of the next input. */
  staleMessages(
    agent: { graph: Graph },
    config: LangGraphRunnableConfig,
    options?: StaleOptions,
  ): Promise<BaseMessage[]>
  /** Passes the gate for the thread's state, interrupts, errors and subgraphs, before you show them. */
  check(agent: { graph: Graph }, config: LangGraphRunnableConfig, options?: CheckOptions): Promise<Decision>
  /** Discards the stale steps and finds the checkpoint before them. Throws `error` if running again can't help. */
  repair(agent: { graph: Graph }, config: LangGraphRunnableConfig, error: unknown): Promise<Rewind>
}

interface Agent {
  graph: unknown
  withConfig(config: object): Agent
}

export function createGate(options: GateOptions): Gate {
  assertSupported('LangChain', [{ name: 'langchain', installed: manifest.version, oldest: ['1.6.0'] }, ...LANGGRAPH])
  assertRereadOptions(options)
  const { inputs = [], onChange, maxRereadBytes, toolAudience } = options
  const runner = new Runner({ ...options, inputs: Array.isArray(inputs) ? [...inputs, TOOL_CALL] : inputs })

  function gated(agent: Agent): Agent {
    gateNodes(agent.graph as CompiledGraph, runner, { reread: { onChange, maxRereadBytes }, toolAudience })
    // It builds the graph anew.
    const withConfig = agent.withConfig.bind(agent)
    return Object.assign(agent, { withConfig: (config: object) => gated(withConfig(config)) })
  }

  const createAgent = (params: Parameters<typeof langchain.createAgent>[0]) =>
    gated(langchain.createAgent({ ...params, middleware: gatedMiddleware(params.middleware ?? []) }))

  return {
    createAgent: createAgent as unknown as typeof langchain.createAgent,
    staleMessages: ({ graph }, config, cut) =>
      runner.staleMessages(graph, config, { onChange, maxRereadBytes, ...cut }),
    check: ({ graph }, config, shown) => runner.check(graph, config, shown, BOOKKEEPING),
    repair: ({ graph }, config, error) => runner.repair(graph, config, error),
  }
}
