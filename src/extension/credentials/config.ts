import type { z } from 'zod'
import { refuse } from '../config-values.js'

interface Settings {
  credentials?: string | undefined
  token?: string | undefined
  headers?: Record<string, string> | undefined
  actorHeader?: string | undefined
}

const isAuthorization = (name = ''): boolean => name.toLowerCase() === 'authorization'

/** A shared token beside the actor's own would let an actor read with the gateway's rights. */
export function checkCredentials(entry: Settings, context: z.RefinementCtx): void {
  if (!entry.credentials) return
  const message = "can't be used with credentials: each actor reads with its own token alone"
  refuse(context, entry, isAuthorization(entry.actorHeader) ? ['token', 'actorHeader'] : ['token'], message)
  for (const name of Object.keys(entry.headers ?? {}).filter(isAuthorization))
    context.addIssue({ code: 'custom', path: ['headers', name], message })
}
