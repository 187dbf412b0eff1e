import { type DriverContext, invalid, type ProviderDriver } from '../driver.js'
import type { Asker } from '../reader.js'
import type { TokenOf } from './tokens.js'

/** A shorter one could stand in a hash or an id by chance. */
const MIN_TELLING_LENGTH = 8

/** Revisions and ids are stored, so an origin that echoes the token in one would put it in a table. */
function assertNoEcho(stored: unknown, { token = '' }: DriverContext): void {
  if (token.length >= MIN_TELLING_LENGTH && JSON.stringify([stored]).includes(JSON.stringify(token).slice(1, -1)))
    throw invalid("repeats the actor's token")
}

/** Gives a driver the token of the actor of each request. Without one, the origin is not asked. */
export function withCredentials(driver: ProviderDriver, tokenOf: TokenOf): ProviderDriver {
  async function signedIn(asker: Asker, context: DriverContext): Promise<DriverContext> {
    const token = await tokenOf(asker, context.signal)
    context.signal.throwIfAborted()
    return context.withToken(token)
  }

  const { resolve } = driver
  return {
    ...driver,
    async recheck(request, anonymous) {
      const context = await signedIn(request, anonymous)
      const outcomes = await driver.recheck(request, context)
      assertNoEcho(
        outcomes.map((outcome) => [outcome.ok && outcome.digests?.revision, outcome.redirects]),
        context,
      )
      return outcomes
    },
    resolve:
      resolve &&
      (async (request, anonymous) => {
        const context = await signedIn(request, anonymous)
        const reply = await resolve(request, context)
        assertNoEcho(reply, context)
        return reply
      }),
  }
}
