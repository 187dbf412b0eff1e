import type { Entry } from '../config.js'
import { Fault, type Origin, unavailable } from '../origin.js'
import type { RecheckRequest } from '../provider.js'
import type { Reading } from '../reader.js'
import { ByteBudget, Share } from '../reading/budget.js'
import { Visit } from '../reading/visit.js'

/** For a first request, which may have to start a process or a connection. */
export const startTimeoutMs = ({ type }: Entry): number => (type === 'mcp' ? 15_000 : 4000)

/** The file and line of a throw. Its message is left out: it may quote a source or a secret. */
function placeOf(error: unknown): string {
  const stack = error instanceof Error ? String(error.stack).replace(error.message, '') : ''
  return /^ +at (?:async )?(?:.* \()?((?:file:|\/|[A-Z]:\\).*:\d+):\d+\)?$/m.exec(stack)?.[1] ?? 'its own log'
}

/** Asks an origin with a gate's limits, but settles only when the origin does. */
export async function recheckDirectly(origin: Origin, request: RecheckRequest, signal: AbortSignal) {
  const visit = new Visit({ budget: new ByteBudget(), requests: 0 }, signal)
  try {
    return await origin.recheck(request, visit.workFor(new Share()))
  } catch (error) {
    throw error instanceof Fault ? error : unavailable('The provider threw.', `See ${placeOf(error)}.`)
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
