// Binds the answer to an `interrupt` to what was shown. A node that pauses finishes its step with the hash of the
// state that it saw. The try that gets the answer uses that step, and so all that it had read.
import type { LangGraphRunnableConfig } from '@langchain/langgraph'
import { hashValue } from '../../client/hash.js'
import type { Handle, StepRecord } from '../../client/index.js'
import { isRecord } from '../shared/steps.js'

/** Where LangGraph keeps the answers that `interrupt` will return to this task. */
function scratchpadOf(config: LangGraphRunnableConfig): { resume: unknown[]; nullResume?: unknown } {
  const scratchpad = config.configurable?.__pregel_scratchpad
  if (isRecord(scratchpad) && Array.isArray(scratchpad.resume)) return config.configurable?.__pregel_scratchpad
  throw new Error('A gated node must run in a graph, on a version of LangGraph that source-recheck supports.')
}

export function isAnswered(config: LangGraphRunnableConfig): boolean {
  const { resume, nullResume } = scratchpadOf(config)
  return resume.length > 0 || nullResume !== undefined
}

/** Makes this task's next `interrupt` throw rather than return. */
export function withholdAnswers(config: LangGraphRunnableConfig): void {
  Object.assign(scratchpadOf(config), { resume: [], nullResume: undefined })
}

/** The newest pause that showed this state: of this very task, unless `updateState` has given it a new id. */
export function findPause(steps: readonly StepRecord[], name: string, paused: unknown): Handle | undefined {
  const hash = hashValue(paused)
  const pauses = steps.filter(({ outputSha256 }) => outputSha256 === hash)
  const pause = pauses.findLast((step) => step.name === name) ?? pauses.at(-1)
  return pause && { step: pause.id, value: paused }
}
