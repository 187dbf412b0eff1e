import type { SourceReader } from '../../extension/reader.js'
import type { Action } from '../../protocol/facts.js'
import type { Decision } from '../../protocol/types.js'
import type { Store } from '../../store/open.js'
import type { KillSwitch } from '../reads/kill-switch.js'

export interface DecisionEvent {
  project: string
  /** Absent when the request failed before it was understood. */
  action?: Action | undefined
  decision: Decision
}

/** All that the rules work with. One for each gateway. */
export interface Runtime {
  store: Store
  reader: SourceReader
  deadlineMs: number
  killSwitch?: KillSwitch | undefined
  /** Hears of every decision, also of one that could not be recorded. */
  onDecision?: ((event: DecisionEvent) => void) | undefined
  /** Hears why the store failed a request. */
  onStoreError?: ((error: Error) => void) | undefined
}
