import { decode, type Position, parseYamlFile, UserFileError } from '../../userfile/yaml.js'
import { isExclusion, tidy } from './globs.js'
import { isPlainPath } from './paths.js'
import { readPlainLists } from './plain-lists.js'

/** A list that many actors share is kept once, so this can be far more than other files get. */
const MAX_ALIASED_VALUES = 100_000_000

/** Plain data, since it may come from another thread. Actors who share an alias share one list. */
export type Parsed = { globsOf: Map<string, string[]> } | { mistake: string; position?: Position | undefined }

function mistakeIn(glob: unknown): string | undefined {
  if (typeof glob !== 'string' || glob === '') return 'has a glob that is not text. Put quotes around each glob'
  // These would match nothing, and an exclusion that matches nothing gives rights away.
  if (/\\([\p{L}\p{N}_]|\*|$)/u.test(glob)) return 'has a glob with \\ between folders. Write / instead'
  if (isExclusion(glob) && (/^!\s|\s$/.test(glob) || !isPlainPath(tidy(glob.slice(1)))))
    return 'has an exclusion with "..", "//" or a space at an end. Write it like "!hr/**"'
  return undefined
}

function entriesOf(value: unknown): [string, unknown][] {
  // An editor empties a file before it saves it. That must not look like every right being withdrawn.
  if (value === null) throw new UserFileError('is empty. Write {} to let nobody read')
  if (typeof value !== 'object' || Object.getPrototypeOf(value) !== Object.prototype)
    throw new UserFileError('must map each actor to a list of globs, like alice: ["**"]')
  return Object.entries(value)
}

function readGlobs(bytes: Uint8Array): Map<string, string[]> {
  const parseFully = () => parseYamlFile(bytes, MAX_ALIASED_VALUES)
  const globsOf = new Map<string, string[]>()
  const checked = new Map<unknown, string[]>()
  for (const [actor, listed] of readPlainLists(decode(bytes)) ?? entriesOf(parseFully().value)) {
    if (!checked.has(listed)) {
      const globs = listed === null ? [] : Array.isArray(listed) ? listed : [listed]
      const mistake = globs.map(mistakeIn).find(Boolean)
      if (mistake) throw new UserFileError(mistake, parseFully().positionOf([actor]))
      checked.set(listed, globs)
    }
    globsOf.set(actor, checked.get(listed) ?? [])
  }
  return globsOf
}

export function parseAccess(bytes: Uint8Array): Parsed {
  try {
    return { globsOf: readGlobs(bytes) }
  } catch (error) {
    if (error instanceof UserFileError) return { mistake: error.message, position: error.position }
    return { mistake: 'is nested too deeply' }
  }
}
