import type { ModelMessage, ToolSet } from 'ai'
import type QuickLRU from 'quick-lru'
import { currentStep } from '../../client/adapter.js'
import type { DeniedError, Handle, RereadOptions, Run, Step, Use } from '../../client/index.js'
import type { ToolAudience } from '../shared/tool-audience.js'
import type { HistoryOptions } from './history.js'

export interface GateOptions extends HistoryOptions, RereadOptions {
  /** Outputs of other steps that you put in the prompt, such as retrieved passages in `system`. */
  uses?: readonly Use[]
  /** Who is shown the answers and the tools' results, besides the run's actor. Each must have the right to every source. */
  audience?: readonly string[] | undefined
  /** By tool name: whom a call shows its input to, such as `{ send: ({ to }) => [to] }`. */
  toolAudience?: ToolAudience | undefined
  /** A tool's read of a missing or hidden source comes back to the model as "not found", and the call goes on. */
  reportNotFound?: boolean
  /** Allows history that the model's vendor holds, if all of it came from this run. Each call then uses the whole run. */
  vendorHistory?: boolean
}

/** What one call of `gated` makes. An agent's calls share it. */
export interface Gate extends GateOptions {
  run: Run
  uses: readonly Use[]
  /** Those of `uses` whose text can reach a tool by another way than the messages. */
  toolUses: readonly Use[]
  /** By each of our wrappers: the model or function that it wraps. */
  originals: WeakMap<object, unknown>
  /** By step: what it gates. A wrapper of ours inside a wrapper of the user's then knows not to gate it again. */
  subjects: WeakMap<Step, unknown>
}

/** What the wrapped model and the wrapped tools share. Forgetting an entry can only cause a denial. */
export interface Session extends Gate {
  tools: ToolSet
  /** By tool name: `experimental_refineToolInput`. */
  refinements: Record<string, ((input: unknown) => unknown) | undefined>
  /** By tool call id: the answer that made the call, which is not yet in the history when its tool runs. */
  callers: QuickLRU<string, Caller>
  /** By the name of a tool's step: its denial, which the SDK has turned into a result for the model. */
  denials: QuickLRU<string, DeniedError>
  /** By the step of an answer: the steps of its tools so far. */
  siblings: QuickLRU<string | undefined, { name: string; use: Use }[]>
}

/** What is known of one round before its model is called. */
export interface RoundStart {
  /** What `prepareStep` put in the prompt. */
  uses: readonly Use[]
  /** Those of `uses` whose text can reach a tool by another way than the messages. */
  toolUses: readonly Use[]
  /** The messages that the call has added to the history so far. */
  finished: readonly ModelMessage[]
}

export interface Caller extends Pick<RoundStart, 'finished' | 'toolUses'> {
  handle: Handle
}

export function unwrap<T>({ originals }: Gate, value: T): T {
  return originals.has(value as object) ? (originals.get(value as object) as T) : value
}

export function wrapping<Wrapper extends object>({ originals }: Gate, original: unknown, wrapper: Wrapper): Wrapper {
  originals.set(wrapper, original)
  return wrapper
}

export function stepIfAny(): Step | undefined {
  try {
    return currentStep()
  } catch {
    return undefined
  }
}

export function isGatedAlready({ subjects }: Gate, subject: unknown): boolean {
  const step = stepIfAny()
  return step !== undefined && subjects.has(step) && subjects.get(step) === subject
}
