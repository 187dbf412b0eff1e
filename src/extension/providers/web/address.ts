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
