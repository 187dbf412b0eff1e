import type { AsyncLocalStorage } from 'node:async_hooks'
import type { OpenStep, Step } from '../../client/index.js'

let storage: AsyncLocalStorage<Step> | undefined

/** On first use, and with no import: Temporal's workflow bundles and edge runtimes load this file too. */
function createStorage(): AsyncLocalStorage<Step> {
  const runtime: { process?: Partial<NodeJS.Process>; AsyncLocalStorage?: typeof AsyncLocalStorage } = globalThis
  const Storage = runtime.process?.getBuiltinModule?.('node:async_hooks').AsyncLocalStorage ?? runtime.AsyncLocalStorage
  if (!Storage) throw new Error('The adapters need a runtime that has AsyncLocalStorage.')
  return new Storage()
}

/** The step of the node, tool or activity in which the caller runs. Read sources through it. */
export function currentStep(): Step {
  const step = storage?.getStore()
  if (!step) throw new Error('currentStep() was called outside a gated node, tool or activity.')
  return step
}

export function inStep<T>(step: OpenStep, body: () => T): Promise<Awaited<T>> {
  storage ??= createStorage()
  return storage.run(step, () => step.within(body))
}
