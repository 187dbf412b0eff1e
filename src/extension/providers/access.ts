import { readFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import picomatch from 'picomatch'
import { type Position, parseYamlFile, UserFileError } from '../../userfile/yaml.js'
import { type Place, unavailable } from '../origin.js'

export type MayRead = (path: string) => boolean

interface Rules {
  grants: MayRead
  excludes: MayRead
}

const EVERYONE = '*'
const NO_RULES: Rules = { grants: () => false, excludes: () => false }

// Without `posix`, [!a] would match "a". Without `strictSlashes`, a/** would match a file named "a".
// With the flag `s`, a line break in a name does not slip past an exclusion.
const GLOB_OPTIONS = { dot: true, nonegate: true, windows: false, posix: true, strictSlashes: true, flags: 's' }

/** Brackets and braces may also be meant as they stand, as in a folder named "q1 [2024-01]". */
const withLiteral = (glob: string): string[] => [...new Set([glob, glob.replace(/(?<!\\)[[\]{}]/g, '\\$&')])]

const isExclusion = (glob: string) => glob.startsWith('!') && !glob.startsWith('!(')

/** Compiled on first use: a file may name thousands of actors. */
function matcherOf(globs: string[]): MayRead {
  let matches: picomatch.Matcher | undefined
  return (path) => {
    matches ??= picomatch(globs.flatMap(withLiteral), GLOB_OPTIONS)
    return matches(path.normalize())
  }
}

function tidy(glob: string): string {
  const rooted = glob
    .normalize()
    .replace(/^\.?\//, '')
    .replace(/(^|\/)$/, '$1**')
  // picomatch would read "plans (old)" as a regular expression.
  return /[?*+@!]\(/.test(rooted) ? rooted : rooted.replace(/(?<!\\)[()|"+]/g, '\\$&')
}

function checkGlobs(globs: unknown[], where: () => Position): asserts globs is string[] {
  for (const glob of globs) {
    if (typeof glob !== 'string' || glob === '')
      throw new UserFileError('has a glob that is not text. Put quotes around each glob', where())
    // These would match nothing, and an exclusion that matches nothing gives rights away.
    if (/\\([\p{L}\p{N}_]|\*|$)/u.test(glob))
      throw new UserFileError('has a glob with \\ between folders. Write / instead', where())
    if (isExclusion(glob) && (/^!\s|\s$/.test(glob) || !isPlainPath(tidy(glob.slice(1)))))
      throw new UserFileError('has an exclusion with "..", "//" or a space at an end. Write it like "!hr/**"', where())
  }
}

function compileRules(globs: string[]): Rules {
  const excluded = globs.filter(isExclusion).map((glob) => tidy(glob.slice(1)))
  return {
    grants: matcherOf(globs.filter((glob) => !isExclusion(glob)).map(tidy)),
    excludes: matcherOf(excluded.flatMap((glob) => [glob, `${glob}/**`])),
  }
}

function parseAccess(bytes: Buffer): Map<string, Rules> {
  const { value, positionOf } = parseYamlFile(bytes)
  // An editor empties a file before it saves it. That must not look like every right being withdrawn.
  if (value === null) throw new UserFileError('is empty. Write {} to let nobody read')
  if (typeof value !== 'object' || Array.isArray(value))
    throw new UserFileError('must map each actor to a list of globs, like alice: ["**"]')
  return new Map(
    Object.entries(value).map(([actor, listed]) => {
      const globs: unknown[] = listed === null ? [] : Array.isArray(listed) ? listed : [listed]
      checkGlobs(globs, () => positionOf([actor]))
      return [actor, compileRules(globs)]
    }),
  )
}

function rightsOf(rules: Map<string, Rules>, actor: string): MayRead {
  const own = rules.get(actor) ?? NO_RULES
  const shared = rules.get(EVERYONE) ?? NO_RULES
  return (path) => !own.excludes(path) && (own.grants(path) || (shared.grants(path) && !shared.excludes(path)))
}

/** The file is read for every request. Only the parsing of bytes that have not changed is saved. */
export function openAccess(path: string | undefined, { baseDir }: Place): (actor: string) => Promise<MayRead> {
  if (path === undefined) return async () => () => true
  const file = resolve(baseDir, path)
  let last: { bytes: Buffer; rules: Map<string, Rules> } | undefined
  return async (actor) => {
    const bytes = await readFile(file).catch(() => {
      throw unavailable("The provider's access file can't be read.", `Create ${file}, or correct the key "access".`)
    })
    try {
      if (!last?.bytes.equals(bytes)) last = { bytes, rules: parseAccess(bytes) }
    } catch (error) {
      const { message, position } = error instanceof UserFileError ? error : new UserFileError('has a bad glob')
      const where = position ? `${file}:${position.line}:${position.column}` : file
      throw unavailable("The provider's access file is not valid.", `${where} ${message}.`)
    }
    return rightsOf(last.rules, actor)
  }
}

/** One spelling for each path, so that no other gets past a glob or a revocation. */
export const isPlainPath = (id: string): boolean =>
  !id.includes('\0') && id.split('/').every((part) => part !== '' && part !== '.' && part !== '..')
