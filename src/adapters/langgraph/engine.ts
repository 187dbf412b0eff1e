// What the adapter takes from the config that LangGraph gives a task.
import type { LangGraphRunnableConfig } from '@langchain/langgraph'
import { isRecord } from '../shared/values.js'

export type Config = LangGraphRunnableConfig
export type Values = Record<string, unknown>

interface Scratchpad {
  /** The answers that `interrupt` will return to this task. */
  resume: unknown[]
  nullResume?: unknown
  currentTaskInput: unknown
}

export function scratchpadOf(config: Config): Scratchpad {
  const { __pregel_scratchpad: scratchpad, __pregel_read: read } = config.configurable ?? {}
  if (Array.isArray(scratchpad?.resume) && typeof read === 'function') return scratchpad
  throw new Error('A gated node must run in a graph, on a version of LangGraph that source-recheck supports.')
}

export const nodeOf = (config: Config): string => String(config.metadata?.langgraph_node)

/** The task's id is the same on every try, and differs between the branches of a `Send`. */
export const taskIdOf = (config: Config): string => String(config.configurable?.__pregel_task_id)

export const stepNameOf = (config: Config): string => `${nodeOf(config)}#${taskIdOf(config)}`

export const nodeOfStep = (name: string): string => name.replace(/#[^#]*$/, '')

/** Whether the task's input is the argument of a `Send`, and not the state. */
export function isSent({ metadata }: Config): boolean {
  return Array.isArray(metadata?.langgraph_path) && metadata.langgraph_path[0] === '__pregel_push'
}

/** What the graph's state holds under `key`, whatever the task was given. */
export function readChannel(config: Config, key: string): unknown {
  try {
    const values: unknown = config.configurable?.__pregel_read([key])
    return isRecord(values) ? values[key] : undefined
  } catch {
    // The key is one of another graph, such as the parent's.
    return undefined
  }
}

export const withConfigurable = (config: Config, added: Values): Config => ({
  ...config,
  configurable: { ...config.configurable, ...added },
})
