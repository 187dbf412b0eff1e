import type { Run } from '../client/index.js'
import type { CompiledStep } from './link.js'
import type { State } from './state.js'
import type { Model, Progress } from './types.js'

/** One process's work on one state file. */
export interface Session {
  run: Run
  steps: readonly CompiledStep[]
  state: State
  model: Model | undefined
  signal: AbortSignal | undefined
  save(): Promise<void>
  report(progress: Progress): void
}
