import { decode, type Position, parseYamlFile, UserFileError } from '../../userfile/yaml.js'
import { isExclusion, tidy } from './globs.js'
import { isPlainPath } from './paths.js'
import { readPlainLists } from './plain-lists.js'

/** A list that many actors share is kept once, so this can be far more than other files get. */
const MAX_ALIASED_VALUES = 100_000_000

/** Plain data, since it may come from another thread. Actors who share an alias or a group share one list. */
export interface Lists {
  globsOf: Map<string, string[]>
  /** For each actor, the globs of each group that it is a member of. */
  groupGlobsOf: Map<string, string[][]>
}

export type Parsed = Lists | { mistake: string; position?: Position | undefined }

type Refuse = (mistake: string, path: string[]) => never

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype

const asList = (listed: unknown): unknown[] => (listed === null ? [] : Array.isArray(listed) ? listed : [listed])

function mistakeIn(glob: unknown): string | undefined {
  if (typeof glob !== 'string' || glob === '') return 'has a glob that is not text. Put quotes around each glob'
  // These would match nothing, and an exclusion that matches nothing gives rights away.
  if (/\\([\p{L}\p{N}_]|\*|$)/u.test(glob)) return 'has a glob with \\ between folders. Write / instead'
  if (isExclusion(glob) && (/^!\s|\s$/.test(glob) || !isPlainPath(tidy(glob.slice(1)).replace(/:\/{2,3}/, ':'))))
    return 'has an exclusion with "..", "//" or a space at an end. Write it like "!hr/**"'
  return undefined
}

function entriesOf(value: unknown): [string, unknown][] {
  // An editor empties a file before it saves it. That must not look like every right being withdrawn.
  if (value === null) throw new UserFileError('is empty. Write {} to let nobody read')
  if (!isMap(value)) throw new UserFileError('must map each actor to a list of globs, like alice: ["**"]')
  return Object.entries(value)
}

function readGroup(name: string, group: unknown, refuse: Refuse): { members: string[]; read: unknown } {
  const path = ['groups', name]
  if (!isMap(group) || Object.keys(group).sort().join() !== 'members,read')
    refuse('has a group that is not like { members: [alice, bob], read: ["support/**"] }', path)
  const members = asList(group.members)
  // YAML would read the member 007 as 7, who is somebody else.
  if (!members.every((member) => typeof member === 'string'))
    refuse('has a member that is not text. Put quotes around it', [...path, 'members'])
  if (members.includes('*')) refuse('has "*" as a member. List what everyone may read under the actor "*"', path)
  return { members, read: group.read }
}

function readLists(bytes: Uint8Array): Lists {
  const parseFully = () => parseYamlFile(bytes, MAX_ALIASED_VALUES)
  const refuse: Refuse = (mistake, path) => {
    throw new UserFileError(mistake, parseFully().positionOf(path))
  }
  const checked = new Map<unknown, string[]>()
  function globsIn(listed: unknown, path: string[]): string[] {
    const known = checked.get(listed)
    if (known) return known
    const globs = asList(listed) as string[]
    const mistake = globs.map(mistakeIn).find(Boolean)
    if (mistake) refuse(mistake, path)
    checked.set(listed, globs)
    return globs
  }

  const lists: Lists = { globsOf: new Map(), groupGlobsOf: new Map() }
  function addGroup(name: string, group: unknown): void {
    const { members, read } = readGroup(name, group, refuse)
    const globs = globsIn(read, ['groups', name, 'read'])
    for (const member of members) {
      const ofMember = lists.groupGlobsOf.get(member) ?? []
      ofMember.push(globs)
      lists.groupGlobsOf.set(member, ofMember)
    }
  }

  for (const [key, value] of readPlainLists(decode(bytes)) ?? entriesOf(parseFully().value)) {
    if (key === 'groups' && isMap(value)) for (const [name, group] of Object.entries(value)) addGroup(name, group)
    else lists.globsOf.set(key, globsIn(value, [key]))
  }
  return lists
}

export function parseAccess(bytes: Uint8Array): Parsed {
  try {
    return readLists(bytes)
  } catch (error) {
    if (error instanceof UserFileError) return { mistake: error.message, position: error.position }
    return { mistake: 'is nested too deeply' }
  }
}
