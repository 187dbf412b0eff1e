import { type Place, ProviderError, unavailable } from '../driver.js'
import { loadFunction } from '../load-module.js'
import type { Asker } from '../reader.js'

export type TokenOf = (asker: Asker, signal: AbortSignal) => Promise<string>

/** Actors of different projects are different people, whatever their names. */
export const actorKey = ({ project, actor }: Asker): string => JSON.stringify([project, actor])

const signInAgain = (why: string) =>
  new ProviderError('credentials_required', `${why} The person must sign in again.`, 'Check the "credentials" module.')

/** What a driver throws for a 401 to an actor's token. */
export const tokenRefused = (): ProviderError => signInAgain("The origin does not accept the actor's token.")

export async function openTokens(path: string, { name, baseDir }: Place): Promise<TokenOf> {
  type Question = { project: string; actor: string; provider: string }
  const getToken = await loadFunction<Question>(baseDir, path, `providers.${name}.credentials`)
  /** Each request to the gateway has a signal of its own, so no token outlives the request that it was got for. */
  const byRequest = new WeakMap<AbortSignal, Map<string, Promise<string>>>()

  async function ask({ project, actor }: Asker, signal: AbortSignal): Promise<string> {
    let reply: unknown
    try {
      reply = await getToken({ project, actor, provider: name }, { signal })
    } catch {
      // What it threw may quote a token.
      throw unavailable("The provider's credentials module threw.", `See the log of ${path}.`)
    }
    const token = typeof reply === 'string' ? reply.trim() : (reply ?? '')
    if (token === '') throw signInAgain('The actor has no token.')
    if (typeof token === 'string' && /^[\x21-\x7e]+$/.test(token)) return token
    throw unavailable(
      "The provider's credentials module gave something that is not a token.",
      `Have ${path} return the token alone, without "Bearer", or null.`,
    )
  }

  return (asker, signal) => {
    const tokens = byRequest.get(signal) ?? new Map<string, Promise<string>>()
    const key = actorKey(asker)
    const token = tokens.get(key) ?? ask(asker, signal)
    byRequest.set(signal, tokens.set(key, token))
    return token
  }
}
