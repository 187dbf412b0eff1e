// Who may read what, by an access file.
import { resolve } from 'node:path'
import { yieldIfDue } from '../../runtime/yield.js'
import type { Place } from '../driver.js'
import { AccessFile } from './access-file.js'
import { GlobList } from './glob-list.js'
import { isExclusion } from './globs.js'
import { decodedGlob, type IdSyntax, type Names, namesOf } from './names.js'

export type MayRead = (id: string) => Promise<boolean>

const EVERYONE = '*'
const NO_GLOBS: string[] = []

/** One list of globs: an actor's, a group's, or everyone's. */
class Rules {
  readonly #grants: GlobList
  readonly #exclusions: GlobList
  #decodedExclusions: GlobList | undefined
  #lowerCaseExclusions: GlobList | undefined

  constructor(private readonly globs: string[]) {
    this.#grants = new GlobList(globs.filter((glob) => !isExclusion(glob)))
    this.#exclusions = new GlobList(globs.filter(isExclusion))
  }

  grants({ id, path }: Names, signal: AbortSignal): Promise<boolean> {
    return this.#grants.matches(id, signal, path)
  }

  async excludes({ aliases, isDecoded, ignoresCase }: Names, signal: AbortSignal): Promise<boolean> {
    for (const alias of aliases) if (await this.#exclusions.matches(alias, signal)) return true
    if (!isDecoded) return false
    this.#decodedExclusions ??= new GlobList(this.#decoded())
    for (const alias of aliases) if (await this.#decodedExclusions.matches(alias, signal)) return true
    if (!ignoresCase) return false
    this.#lowerCaseExclusions ??= new GlobList(
      [...this.globs.filter(isExclusion), ...this.#decoded()].map((glob) => glob.toLowerCase()),
    )
    for (const alias of aliases) if (await this.#lowerCaseExclusions.matches(alias.toLowerCase(), signal)) return true
    return false
  }

  #decoded(): string[] {
    return this.globs.filter((glob) => isExclusion(glob) && glob.includes('%')).map(decodedGlob)
  }
}

const compiled = new WeakMap<string[], Rules>()

function rulesOf(globs = NO_GLOBS): Rules {
  const rules = compiled.get(globs) ?? new Rules(globs)
  compiled.set(globs, rules)
  return rules
}

/** The actor's own exclusions hold against every grant, and those of a shared list only against that list's. */
async function isGranted(names: Names, own: Rules, shared: Rules[], signal: AbortSignal): Promise<boolean> {
  if (await own.excludes(names, signal)) return false
  if (await own.grants(names, signal)) return true
  for (const rules of shared)
    if ((await rules.grants(names, signal)) && !(await rules.excludes(names, signal))) return true
  return false
}

/** Without a file, everyone may read whatever a glob could grant. */
export function openAccess(accessPath: string | undefined, { baseDir }: Place, syntax: IdSyntax = 'path') {
  const file = accessPath === undefined ? undefined : new AccessFile(resolve(baseDir, accessPath))
  return async (actor: string, signal: AbortSignal): Promise<MayRead> => {
    const lists = await file?.read()
    const own = rulesOf(lists?.globsOf.get(actor))
    const shared = [lists?.globsOf.get(EVERYONE), ...(lists?.groupGlobsOf.get(actor) ?? [])].map(rulesOf)
    return async (id) => {
      await yieldIfDue()
      const names = namesOf(id, syntax)
      return names !== undefined && (!lists || isGranted(names, own, shared, signal))
    }
  }
}
