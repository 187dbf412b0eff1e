import { sha256 } from '../protocol/digest.js'
import { Problem } from '../protocol/errors.js'
import type { Role } from '../protocol/types.js'
import { findKey, type Principal } from '../runmgr/admin/keys.js'
import { noSuchProject } from '../runmgr/request/find.js'
import type { Services } from './services.js'

const RANKS: Record<Role, number> = { viewer: 0, engine: 1, admin: 2 }

export async function principalOf(
  { runtime, adminKeyHashes }: Services,
  keySha256: string,
): Promise<Principal | undefined> {
  return adminKeyHashes.has(keySha256) ? { id: 'environment', role: 'admin' } : findKey(runtime.store, keySha256)
}

export async function authenticate(services: Services, authorization: string | undefined): Promise<Principal> {
  const key = /^bearer +(\S+)$/i.exec(authorization ?? '')?.[1]
  if (!key) throw new Problem('unauthenticated', 'Send the header "Authorization: Bearer KEY".')
  const principal = await principalOf(services, sha256(key))
  if (!principal) throw new Problem('unauthenticated', 'The key in the Authorization header is not known.')
  return principal
}

/** Without a `project`, the route is about the whole gateway. */
export function authorise({ role, projects }: Principal, needed: Role, project: string | undefined): void {
  if (projects && project === undefined) throw new Problem('forbidden', 'This key is limited to projects.')
  // The same answer as for one that does not exist, so that a key can't find out which do.
  if (projects && project !== undefined && !projects.includes(project)) throw noSuchProject()
  if (RANKS[role] < RANKS[needed])
    throw new Problem('forbidden', `This needs the role ${needed}; the key's is ${role}.`)
}
