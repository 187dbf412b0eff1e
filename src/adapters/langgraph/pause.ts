// Binds the answer to an `interrupt` to what was shown. A node that pauses finishes its step with the hash of the
// state that it saw. The try that gets the answer uses that step, and so all that it had read.
import type { LangGraphRunnableConfig } from '@langchain/langgraph'
import { hashValue } from '../../client/adapter.js'
import type { Handle, StepRecord } from '../../client/index.js'
import { bareTextOf } from './digest.js'
import { scratchpadOf } from './engine.js'

export function isAnswered(config: LangGraphRunnableConfig): boolean {
  const { resume, nullResume } = scratchpadOf(config)
  return resume.length > 0 || nullResume !== undefined
}

/** A human message that holds just an answer to `interrupt` was typed, whichever node puts it into the state. */
export function isAnswer(config: LangGraphRunnableConfig, message: unknown): boolean {
  const text = bareTextOf(message)
  return text !== undefined && scratchpadOf(config).resume.includes(text)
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
