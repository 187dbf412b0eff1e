// What an engine's adapter needs besides the client. The built-in adapters use nothing else.
import { enclosing, rejoined } from './ambient.js'
import { changeNote } from './change-note.js'
import { DEFAULT_MAX_REREAD_BYTES } from './rereadable.js'
import type { Handle, RereadOptions, Run, Step, StepRecord } from './types.js'

export { thisBody } from './ambient.js'
export { audienceOf } from './audience.js'
export { currentStep, inStep } from './current-step.js'
export { withSiblings } from './edits.js'
export { isRefused, type RefusedError } from './errors.js'
export { hashValue } from './hash.js'
export { assertRereadOptions } from './rereadable.js'

/**
 * Stands for a value that no step is known to have made. The gateway denies it as `provenance_unknown`, so the
 * decision is recorded, names `what`, and follows the project's mode.
 */
export const unknownHandle = (what: string): Handle<null> => ({
  step: `no-step:${what.replace(/[^\w.:@-]/g, '_').slice(0, 100)}`,
  value: null,
})

/**
 * Discards the earlier tries under `name` that made no output. One that succeeded may be in use. Inside another step's
 * body so may any try, since that step and its other inner ones cover it.
 */
export async function discardCrashed(run: Run, steps: readonly StepRecord[], name: string): Promise<void> {
  if (enclosing().length + rejoined().length > 0) return
  const crashed = steps.filter((step) => step.name === name && !['succeeded', 'discarded'].includes(step.status))
  await run.discard(crashed.map(({ id }) => id))
}

/** Rereads what fits a prompt, and answers with the note that the step's attempts must hold. Empty if nothing changed. */
export const rereadNote = async (step: Step, { maxRereadBytes }: RereadOptions): Promise<string> =>
  changeNote(await step.reread({ maxBytes: maxRereadBytes ?? DEFAULT_MAX_REREAD_BYTES }))
