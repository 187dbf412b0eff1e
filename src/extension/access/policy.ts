// The three kinds of `access` behind one interface.
import type { Entry } from '../config.js'
import { type DriverContext, type Place, unavailable } from '../driver.js'
import { loadFunction } from '../load-module.js'
import type { Asker } from '../reader.js'
import { openAccess } from './access.js'
import type { IdSyntax } from './names.js'

export interface Policy {
  /** For each id, in order: whether the actor may read it, or `undefined` if the policy could not tell. */
  ask(asker: Asker, ids: string[], context: DriverContext): Promise<(boolean | undefined)[]>
  /** It answers without a round trip, so it is asked first and nothing that it refuses is read. */
  isLocal?: boolean
  close?(): Promise<unknown>
}

const SYNTAXES: Partial<Record<Entry['type'], IdSyntax>> = { files: 'path', git: 'path', s3: 'key', web: 'url' }

function openFilePolicy(path: string, syntax: IdSyntax, place: Place): Policy {
  const rightsOf = openAccess(path, place, syntax)
  return {
    isLocal: true,
    async ask({ actor }, ids, { signal }) {
      const mayRead = await rightsOf(actor, signal)
      const verdicts: boolean[] = []
      for (const id of ids) verdicts.push(await mayRead(id))
      return verdicts
    },
  }
}

type Question = { project: string; actor: string; provider: string; ids: string[] }

async function openModulePolicy(path: string, { name, baseDir }: Place): Promise<Policy> {
  const filter = await loadFunction<Question>(baseDir, path, `providers.${name}.access.path`)
  return {
    async ask({ project, actor }, ids, { signal }) {
      let reply: unknown
      try {
        // The module gets a copy, so that it can't change what its reply is held against.
        reply = await filter({ project, actor, provider: name, ids: [...ids] }, { signal })
      } catch {
        throw unavailable("The provider's access module threw.", `See the log of ${path}.`)
      }
      const asked = new Set<unknown>(ids)
      // A list of flags or of objects would otherwise look like the loss of every right.
      if (!Array.isArray(reply) || !reply.every((id) => asked.has(id)))
        throw unavailable(
          "The provider's access module did not answer with a list of ids that it was asked about.",
          `Have ${path} return those of "ids" that the actor may read.`,
        )
      const allowed = new Set(reply)
      return ids.map((id) => allowed.has(id))
    },
  }
}

export async function openPolicy({ access, type }: Entry, place: Place): Promise<Policy | undefined> {
  if (access === undefined) return undefined
  if (typeof access === 'string') return openFilePolicy(access, SYNTAXES[type] ?? 'opaque', place)
  if (access.type === 'module') return openModulePolicy(access.path, place)
  return (await import('./authzen.js')).openAuthzen(access)
}
