import { untilAborted } from '../../runtime/deadline.js'
import type { Entry } from '../config.js'
import { type Outcome, type ProviderDriver, ProviderError, unavailable } from '../driver.js'
import type { RecheckRequest } from '../provider.js'
import { DriverContext, ReadSession } from '../reading/session.js'

/** It fits a column of any common type, and is unlikely to name a source. */
export const PROBE_ID = '0'

/** For a first request, which may have to start a process or a connection. */
export const startTimeoutMs = ({ type }: Entry): number => (type === 'mcp' ? 15_000 : 4000)

/** The file and line of a throw. Its message is left out: it may quote a source or a secret. */
function placeOf(error: unknown): string {
  const stack = error instanceof Error ? String(error.stack).replace(error.message, '') : ''
  return /^ +at (?:async )?(?:.* \()?((?:file:|\/|[A-Z]:\\).*:\d+):\d+\)?$/m.exec(stack)?.[1] ?? 'its own log'
}

/** Asks a driver with a gate's limits, but settles only when the driver does. */
export async function recheckDirectly(driver: ProviderDriver, request: RecheckRequest, signal: AbortSignal) {
  try {
    return await driver.recheck(request, new DriverContext(new ReadSession(signal)))
  } catch (error) {
    throw error instanceof ProviderError ? error : unavailable('The provider threw.', `See ${placeOf(error)}.`)
  }
}

/** `who` is what the error calls the one that is late. */
export async function within<Result>(
  timeoutMs: number,
  who: string,
  task: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController()
  const startedMs = performance.now()
  const late = new ProviderError('deadline_exceeded', `${who} did not answer within ${timeoutMs} ms.`)
  const timer = setTimeout(() => controller.abort(late), timeoutMs)
  const asked = untilAborted(task(controller.signal), controller.signal)
  const result = await asked.finally(() => clearTimeout(timer))
  // A provider that blocks the event loop keeps the timer from firing.
  if (performance.now() - startedMs > timeoutMs) throw late
  return result
}

/** Rejects with a `ProviderError`, which keeps the fix that a gate's reason leaves out. */
export const recheckWithin = (driver: ProviderDriver, request: RecheckRequest, timeoutMs: number): Promise<Outcome[]> =>
  within(timeoutMs, 'The provider', (signal) => recheckDirectly(driver, request, signal))
