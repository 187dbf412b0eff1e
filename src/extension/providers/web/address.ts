const MAX_DECODINGS = 4

/** Servers differ in how often they decode a path and in what they take for a separator: no reading may climb. */
function mayClimb(path: string): boolean {
  let decoded = path
  for (let round = 0; round < MAX_DECODINGS; round++) {
    if (decoded.includes('\0') || decoded.split(/[/\\]/).some((part) => /^\.\.\s*(;|$)/.test(part))) return true
    const next = decoded.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))
    if (next === decoded) return false
    decoded = next
  }
  return true
}

export const baseOf = (url: string): URL => new URL(url.replace(/\/*\s*$/, '/'))

/** `base` ends in a slash. */
const isBelow = (base: URL, url: URL): boolean =>
  url.origin === base.origin &&
  !url.username &&
  !url.password &&
  url.pathname.startsWith(base.pathname) &&
  !mayClimb(url.pathname.slice(base.pathname.length))

/** A site may redirect the base itself to its spelling without the last slash. */
export function mayFollow(base: URL, target: URL): boolean {
  const url = new URL(target)
  if (`${url.pathname}/` === base.pathname) url.pathname = base.pathname
  return isBelow(base, url)
}

/** An id is a path below the base with an optional query, or `.` for the base itself. */
export function addressOf(base: URL, id: string): URL | undefined {
  if (id === '.') return base
  const [path = ''] = id.split('?')
  const isPlain = !/[\p{Cc}\\#]|^\s|\s$/u.test(id) && !/^\/|\/\/|(^|\/)(\.|%2e){1,2}(\/|$)/i.test(path)
  const url = isPlain ? new URL(base.href + id) : undefined
  return url && isBelow(base, url) ? url : undefined
}

/** A name is written as it is, but for the characters that a URL or a server gives a meaning to. */
function spell(segment: string): string | undefined {
  try {
    const name = decodeURIComponent(segment)
    // A server that decodes twice would read an escape in the name as yet another character.
    return /[/\\\p{Cc}]|%[\da-f]{2}/iu.test(name) ? undefined : name.replace(/[%?#;]/g, encodeURIComponent)
  } catch {
    return undefined
  }
}

const withoutNeedlessEscapes = (query: string): string =>
  query.replace(/%[0-7][\da-f]/gi, (escaped) => /[\w.~-]/.exec(decodeURIComponent(escaped))?.[0] ?? escaped)

/** The one spelling of an address that may be followed. It is empty, which is no id, if the address has none. */
export function idOf(base: URL, url: URL): string {
  const path = url.pathname.slice(base.pathname.length)
  const names = path.split('/').map(spell)
  // Some servers drop what follows a bare semicolon, and others take it for a part of the name.
  if (names.includes(undefined) || path.includes(';')) return ''
  return names.join('/') + withoutNeedlessEscapes(url.search) || '.'
}

export function isCanonical(base: URL, id: string): boolean {
  const url = addressOf(base, id)
  const [path = '', query] = id.split(/\?(.*)/s)
  if (!url || id === '' || query === '' || (query && query !== withoutNeedlessEscapes(query))) return false
  return idOf(base, new URL(url.origin + url.pathname)) === (path || '.')
}
