import { sharedStorage } from './shared-state.js'
import type { OpenStep, Step } from './types.js'

const currentSteps = () => sharedStorage<Step>('current-step')

/** The step of the node, tool or activity in which the caller runs. Read sources through it. */
export function currentStep(): Step {
  const step = currentSteps()?.getStore()
  if (!step) throw new Error('currentStep() was called outside a gated node, tool or activity.')
  return step
}

/** As `step.within(body)`, and `currentStep()` is that step meanwhile. */
export function inStep<T>(step: OpenStep, body: () => T): Promise<Awaited<T>> {
  const storage = currentSteps()
  if (!storage) throw new Error('The adapters need a runtime that has AsyncLocalStorage.')
  return storage.run(step, () => step.within(body))
}
