import { asFault, Fault, type Origin } from '../origin.js'
import type { RecheckRequest } from '../provider.js'
import type { Reading } from '../reader.js'
import { ByteBudget, Share } from '../reading/budget.js'
import { Visit } from '../reading/visit.js'

/** Asks an origin with a gate's limits, but settles only when the origin does. */
export async function recheckDirectly(origin: Origin, request: RecheckRequest, signal: AbortSignal) {
  const visit = new Visit({ budget: new ByteBudget(), requests: 0 }, signal)
  try {
    return await origin.recheck(request, visit.workFor(new Share()))
  } catch (error) {
    throw asFault(error)
  } finally {
    visit.finish()
  }
}

/** Rejects with a `Fault`, which keeps the fix that a gate's reason leaves out. */
export async function recheckWithin(origin: Origin, request: RecheckRequest, timeoutMs: number): Promise<Reading[]> {
  const controller = new AbortController()
  const startedMs = performance.now()
  const late = new Fault('deadline_exceeded', `The provider did not answer within ${timeoutMs} ms.`)
  let timer: NodeJS.Timeout | undefined
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      reject(late)
      controller.abort()
    }, timeoutMs)
  })
  try {
    const readings = await Promise.race([timeout, recheckDirectly(origin, request, controller.signal)])
    // A provider that blocks the event loop keeps the timer from firing.
    if (performance.now() - startedMs > timeoutMs) throw late
    return readings
  } finally {
    clearTimeout(timer)
  }
}
