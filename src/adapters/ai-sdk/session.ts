import type { ToolSet } from 'ai'
import type { DeniedError, Handle, Run, Use } from '../../client/index.js'
import type { HistoryOptions } from './history.js'

export interface GateOptions extends HistoryOptions {
  /** Outputs of other steps that you put in the prompt, such as retrieved passages in `system`. */
  uses?: readonly Use[]
}

const MAX_REMEMBERED = 10_000

/** Forgetting is safe: a call with no known answer behind it is denied, and so is a denial found in a history. */
export class RecentMap<Value> extends Map<string, Value> {
  override set(key: string, value: Value): this {
    this.delete(key)
    for (const oldest of this.keys()) if (this.size < MAX_REMEMBERED || !this.delete(oldest)) break
    return super.set(key, value)
  }
}

/** What the wrapped model and the wrapped tools share. */
export interface Session extends GateOptions {
  run: Run
  tools: ToolSet
  /** By tool call id: the answer that made the call, which is not yet in the history when its tool runs. */
  callers: RecentMap<Handle>
  /** By the name of a tool's step: its denial, which the SDK has turned into a result for the model. */
  denials: RecentMap<DeniedError>
}
