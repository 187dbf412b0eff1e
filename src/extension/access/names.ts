// What the globs of an access file are held against. An origin may take several ids for one source, so a grant must
// match the id as it stands, while an exclusion holds if it matches any way of reading it.
import { isPlainPath } from './paths.js'

/** `path`: of `files` or `git`. `key`: of `s3`. `url`: an address below a `web` provider's. `opaque`: only the origin knows. */
export type IdSyntax = 'path' | 'key' | 'url' | 'opaque'

export interface Names {
  id: string
  /** The id without its query, if it has one. */
  path?: string | undefined
  /** The id, and what else an origin may read it as. */
  aliases: string[]
  /** The origin may decode the id, so an exclusion means the same with percent-encoding as without. */
  isDecoded?: boolean
  /** Many web servers ignore case. */
  ignoresCase?: boolean
}

const MAX_DECODINGS = 4
const SCHEME = /^[a-z][a-z\d+.-]*:\/\/\/?/i

const ESCAPES = /(%[\da-f]{2})+/gi

const decode = (escapes: string): string => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString()

/** What was encoded stands for itself, and is no wildcard. */
export const decodedGlob = (glob: string): string =>
  glob.replace(ESCAPES, (escapes) => decode(escapes).replace(/[*?[\]{}()\\]/g, '\\$&'))

/** As a server that decodes more than once, and takes a backslash for a separator. */
function decoded(text: string): string {
  let result = text
  for (let round = 0; round < MAX_DECODINGS && result.includes('%'); round++) result = result.replace(ESCAPES, decode)
  return result.replaceAll('\\', '/').normalize()
}

/** For an origin whose ids are not known: whether it can't resolve `id` as a path or URL to another folder. */
export const staysInPlace = (id: string): boolean => !/\p{Cc}|^\s|\s$|(^|\/)\.{1,2}([/?#]|$)/u.test(decoded(id))

function bare(path: string): string {
  const [scheme = ''] = SCHEME.exec(path) ?? []
  return scheme.toLowerCase() + decoded(path.slice(scheme.length)).split('/').filter(Boolean).join('/')
}

/** `undefined` for an id that no glob may grant. */
export function namesOf(text: string, syntax: IdSyntax): Names | undefined {
  const id = text.normalize()
  if (syntax === 'path') return isPlainPath(id) ? { id, aliases: [id] } : undefined
  const path = id.replace(/[?#].*/s, '')
  if (syntax === 'key') return isPlainPath(id) ? { id, aliases: [...new Set([id, path || id])] } : undefined
  return {
    id,
    path: path !== id && (syntax === 'url' || SCHEME.test(id)) ? path || '.' : undefined,
    aliases: [...new Set([id, decoded(id), path || '.', bare(path) || '.'])],
    isDecoded: true,
    ignoresCase: syntax === 'url',
  }
}
