// A process may load this client twice, from source-recheck and from source-recheck-client. Both must see the same steps.
import type { AsyncLocalStorage } from 'node:async_hooks'

interface Runtime {
  process?: Partial<Pick<NodeJS.Process, 'getBuiltinModule'>>
  AsyncLocalStorage?: typeof AsyncLocalStorage
}

/** The process's one value of this name, made on first use. */
export function shared<T>(name: string, create: () => T): T {
  const key = Symbol.for(`source-recheck.${name}`)
  if (!Reflect.has(globalThis, key)) Reflect.set(globalThis, key, create())
  return Reflect.get(globalThis, key)
}

// No static import, so that a bundler for browsers, edge runtimes or Temporal's workflows meets no Node module.
const runtime: Runtime = globalThis
export const builtIn: NodeJS.Process['getBuiltinModule'] | undefined = runtime.process?.getBuiltinModule
const Storage = builtIn?.('node:async_hooks')?.AsyncLocalStorage ?? runtime.AsyncLocalStorage

/** `undefined` in a runtime without AsyncLocalStorage. */
export const sharedStorage = <T>(name: string): AsyncLocalStorage<T> | undefined =>
  Storage && shared(name, () => new Storage<T>())
