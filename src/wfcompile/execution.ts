import type { Run } from '../client/index.js'
import type { CompiledStep } from './link.js'
import type { WorkflowState } from './state.js'
import type { Model, Progress } from './types.js'

/** One `run` or `resume` of a workflow, in one process. */
export interface Execution {
  run: Run
  steps: readonly CompiledStep[]
  state: WorkflowState
  /** Who is shown the approvals and the outputs, if not the run's actor alone. */
  audience: [string] | undefined
  model: Model | undefined
  signal: AbortSignal | undefined
  save(): Promise<void>
  report(progress: Progress): void
}
