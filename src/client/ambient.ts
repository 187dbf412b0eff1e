import type { Lineage } from './lineage.js'

// No static import, so that a bundler for browsers or edge runtimes meets no Node module.
type Hooks = typeof import('node:async_hooks')
const runtime: { process?: Partial<Pick<NodeJS.Process, 'getBuiltinModule'>> } & Partial<Hooks> = globalThis
const Storage = runtime.process?.getBuiltinModule?.('node:async_hooks')?.AsyncLocalStorage ?? runtime.AsyncLocalStorage

const storage = Storage && new Storage<readonly Lineage[]>()

/** Without AsyncLocalStorage: one entry for each body that is running. */
const running = new Set<{ lineage: Lineage }>()

/**
 * The open step in whose body the caller runs. Where the runtime can't tell, every step whose body is running:
 * too much lineage is safe, too little is not.
 */
export function enclosing(): Lineage[] {
  if (storage) return (storage.getStore() ?? []).filter(({ isOpen }) => isOpen).slice(-1)
  return [...new Set([...running].map(({ lineage }) => lineage))].filter(({ isOpen }) => isOpen)
}

export async function within<T>(lineage: Lineage, body: () => T): Promise<Awaited<T>> {
  if (storage) {
    const outer = (storage.getStore() ?? []).filter(({ isOpen }) => isOpen)
    // Awaited inside, since a lazy thenable starts its work only then.
    return await storage.run([...outer, lineage], async () => await body())
  }
  const entry = { lineage }
  running.add(entry)
  try {
    return await body()
  } finally {
    running.delete(entry)
  }
}
