import type { Lineage } from './lineage.js'
import { shared, sharedStorage } from './shared-state.js'

const openBodies = () => sharedStorage<readonly Lineage[]>('bodies')

/** Without AsyncLocalStorage: one entry for each body that is running. */
const runningBodies = () => shared('running-bodies', () => new Set<{ lineage: Lineage }>())

/**
 * The open step in whose body the caller runs. Where the runtime can't tell, every step whose body is running:
 * too much lineage is safe, too little is not.
 */
export function enclosing(): Lineage[] {
  const storage = openBodies()
  if (storage) return (storage.getStore() ?? []).filter(({ isOpen }) => isOpen).slice(-1)
  return [...new Set([...runningBodies()].map(({ lineage }) => lineage))].filter(({ isOpen }) => isOpen)
}

/** The failed step in whose body the caller still runs, as the other branches of a `Promise.all` do. */
export const abandoned = (): Lineage[] =>
  (openBodies()?.getStore() ?? []).slice(-1).filter(({ hasFailed }) => hasFailed)

/** The entries of `openBodies` that `thisBody` has made, each with its step. */
const rejoinedBodies = () => shared('rejoined-bodies', () => new WeakMap<readonly Lineage[], Lineage>())

/** The step that has ended, and for whose body the caller runs all the same. */
export function rejoined(): Lineage[] {
  const lineage = rejoinedBodies().get(openBodies()?.getStore() ?? [])
  return lineage && !lineage.isOpen ? [lineage] : []
}

export interface KeptBody {
  readonly isOpen: boolean
  /** Runs `work` as a part of the body, from any async context, and also after its step has ended. */
  rejoin<T>(work: () => Promise<T>): Promise<T>
}

/** The body in which the caller runs, for work that it hands to a queue or leaves running. */
export function thisBody(): KeptBody {
  const storage = openBodies()
  const [lineage] = enclosing()
  if (!storage || !lineage) throw new Error("thisBody() was called outside an open step's body.")
  return {
    get isOpen() {
      return lineage.isOpen
    },
    rejoin(work) {
      const here = storage.getStore() ?? []
      const isInside = here.includes(lineage)
      if (!isInside && lineage.isOpen) shareWithEnclosing(lineage)
      const bodies = isInside ? [...here] : [...here, lineage]
      rejoinedBodies().set(bodies, lineage)
      return storage.run(bodies, work)
    },
  }
}

/** A step may be used from the body of another. That body sees what it is handed, and can hand it what it holds. */
export function shareWithEnclosing(lineage: Lineage): void {
  for (const around of enclosing()) {
    around.noteUnfinished(lineage)
    lineage.noteUnfinished(around)
  }
}

export async function within<T>(lineage: Lineage, body: () => T): Promise<Awaited<T>> {
  const storage = openBodies()
  if (storage) {
    const outer = (storage.getStore() ?? []).filter(({ isOpen }) => isOpen)
    // Awaited inside, since a lazy thenable starts its work only then.
    return await storage.run([...outer, lineage], async () => await body())
  }
  const entry = { lineage }
  runningBodies().add(entry)
  try {
    return await body()
  } finally {
    runningBodies().delete(entry)
  }
}
