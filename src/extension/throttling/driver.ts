import { untilAborted } from '../../runtime/deadline.js'
import { mapBounded, Semaphore } from '../../runtime/semaphore.js'
import { actorKey } from '../credentials/tokens.js'
import { type DriverContext, failureOf, type Outcome, outcomes, type ProviderDriver, ProviderError } from '../driver.js'
import type { Asker } from '../reader.js'
import { Pauses } from './pauses.js'

/** A source that is throttled leaves the answers for the others as they are. */
function throttledSource(error: unknown): Outcome[] {
  if (error instanceof ProviderError && error.retryAfterMs !== undefined) return [failureOf(error)]
  throw error
}

/** Keeps the pauses that an origin asks for, and `maxConcurrent`. Both are kept here, and not in a driver's child processes. */
export function withThrottling(
  driver: ProviderDriver,
  { maxConcurrent }: { maxConcurrent?: number | undefined },
): ProviderDriver {
  const pauses = new Pauses()
  const slots = maxConcurrent === undefined ? undefined : new Semaphore(maxConcurrent)

  function send<Result>(
    asker: Asker,
    { signal, token }: DriverContext,
    request: () => Promise<Result>,
  ): Promise<Result> {
    // An actor's own token has a quota of its own.
    const unlessPaused = () => pauses.run(token ? actorKey(asker) : '', request)
    // A provider that ignores the signal must not keep its slot for good.
    return slots ? slots.run(signal, () => untilAborted(unlessPaused(), signal)) : unlessPaused()
  }

  const { resolve, sourcesAtOnce } = driver
  return {
    ...driver,
    async recheck(request, context) {
      if (!sourcesAtOnce) return send(request, context, () => driver.recheck(request, context))
      // Who says what the origin can take lets one gate use all of it.
      const width = Math.max(sourcesAtOnce, maxConcurrent ?? 0)
      return mapBounded(request.sources, { width, signal: context.signal }, async (source) => {
        const read = () => driver.recheck({ ...request, sources: [source] }, context)
        const [outcome = outcomes.unavailable] = await send(request, context, read).catch(throttledSource)
        context.noteIfRefused(source.id, outcome)
        return outcome
      })
    },
    resolve: resolve && ((request, context) => send(request, context, () => resolve(request, context))),
  }
}
