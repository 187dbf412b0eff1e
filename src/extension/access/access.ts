import { resolve } from 'node:path'
import { yieldIfDue } from '../../runtime/yield.js'
import type { Place } from '../driver.js'
import { AccessFile } from './access-file.js'
import { GlobList } from './glob-list.js'
import { isExclusion } from './globs.js'
import { isPlainPath } from './paths.js'

/** False for any path that is not plain. */
export type MayRead = (path: string) => Promise<boolean>

interface Rules {
  grants: GlobList
  exclusions: GlobList
}

const EVERYONE = '*'
const NO_GLOBS: string[] = []

const compiled = new WeakMap<string[], Rules>()

function rulesOf(globs = NO_GLOBS): Rules {
  const rules = compiled.get(globs) ?? {
    grants: new GlobList(globs.filter((glob) => !isExclusion(glob))),
    exclusions: new GlobList(globs.filter(isExclusion)),
  }
  compiled.set(globs, rules)
  return rules
}

async function isGranted(path: string, own: Rules, shared: Rules, signal: AbortSignal): Promise<boolean> {
  if (await own.exclusions.matches(path, signal)) return false
  if (await own.grants.matches(path, signal)) return true
  return (await shared.grants.matches(path, signal)) && !(await shared.exclusions.matches(path, signal))
}

export function openAccess(accessPath: string | undefined, { baseDir }: Place) {
  const file = accessPath === undefined ? undefined : new AccessFile(resolve(baseDir, accessPath))
  return async (actor: string, signal: AbortSignal): Promise<MayRead> => {
    const globsOf = await file?.read()
    const [own, shared] = [rulesOf(globsOf?.get(actor)), rulesOf(globsOf?.get(EVERYONE))]
    return async (path) => {
      await yieldIfDue()
      return isPlainPath(path) && (!globsOf || isGranted(path.normalize(), own, shared, signal))
    }
  }
}
