// How a step is handed sources.
import { enclosing, shareWithEnclosing } from './ambient.js'
import { audienceOf } from './audience.js'
import { ownDenial } from './errors.js'
import type { Lineage } from './lineage.js'
import { asNotFound, maskReason, meansNotFound } from './not-found.js'
import { fitting, sourcesIn } from './rereadable.js'
import type { StartRequest } from './routes.js'
import type { Item, Query, Ref, Step } from './types.js'

export async function reading<T>(lineage: Lineage, request: () => Promise<T>): Promise<T> {
  shareWithEnclosing(lineage)
  try {
    return await request()
  } catch (error) {
    throw lineage.reportsNotFound ? asNotFound(error) : error
  }
}

/** A step may read for the body of another, whose audience the gateway did not ask about. */
export async function checkForEnclosing(lineage: Lineage, items: readonly Item[]): Promise<void> {
  const audience = audienceOf(undefined, enclosing())?.filter((member) => !lineage.audience?.includes(member))
  if (!audience?.length || items.length === 0) return
  const { rejected } = await lineage.routes.resolve({ sources: items }, audience, lineage.signal)
  if (rejected[0]) throw ownDenial(rejected[0])
}

export function readsOf(lineage: Lineage, start: StartRequest): Pick<Step, 'read' | 'resolve' | 'reread'> {
  const { routes, signal, step, reportsNotFound } = lineage

  async function read(refs: Ref | readonly Ref[], options?: { partial: true }) {
    const partial = options?.partial ?? false
    const { items, rejected } = await reading(lineage, () => routes.read(step, [refs].flat(), partial, signal))
    lineage.sightings.noteRead(items)
    await reading(lineage, () => checkForEnclosing(lineage, items))
    if (partial) return { items, rejected: reportsNotFound ? rejected.map(maskReason) : rejected }
    return Array.isArray(refs) ? items : items[0]
  }

  async function resolve(query: Query) {
    const audience = audienceOf(query.audience, [lineage, ...enclosing()])
    const resolved = await reading(lineage, () => routes.resolve(query, audience, signal))
    await lineage.noteResolved(resolved.items, resolved.references)
    if (!reportsNotFound) return resolved
    // That a search had a hit which was then refused would tell that the source exists.
    const { rejected } = resolved
    return {
      ...resolved,
      rejected: 'sources' in query ? rejected.map(maskReason) : rejected.filter((reason) => !meansNotFound(reason)),
    }
  }

  async function reread({ maxBytes }: { maxBytes?: number | undefined } = {}) {
    if (start.onChange !== 'reread')
      throw new TypeError("reread() is for a step that was started with onChange: 'reread'.")
    if (maxBytes !== undefined && !(maxBytes >= 0)) throw new TypeError('`maxBytes` must be a number, from 0.')
    shareWithEnclosing(lineage)
    // The gate is asked again, since more may have changed while the body ran.
    const { notices = [] } = await routes.start(start, signal, true)
    const { items } = await routes.read(step, sourcesIn(notices), false, signal)
    const shown = maxBytes === undefined ? items : fitting(items, maxBytes)
    lineage.sightings.noteRead(shown)
    await checkForEnclosing(lineage, shown)
    return shown
  }

  return { read: read as Step['read'], resolve, reread }
}
