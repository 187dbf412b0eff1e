import { type Headers, headerOf } from '../caches.js'

export interface Redirect {
  /** Absent if the address can't be parsed. */
  target: URL | undefined
  isPermanent: boolean
}

/** A header has a character for each byte. Raw UTF-8 in it is percent-encoded byte by byte, as browsers do. */
function resolve(reference: string, url: URL): URL | undefined {
  const escaped = reference.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`)
  return URL.canParse(escaped, url.href) ? new URL(escaped, url) : undefined
}

export function redirectOf(status: number, headers: Headers, url: URL): Redirect | undefined {
  const [location, another] = new Set([headers.location ?? []].flat())
  if (![301, 302, 303, 307, 308].includes(status) || location === undefined || another !== undefined) return undefined
  return { target: resolve(location, url), isPermanent: status === 301 || status === 308 }
}

/** What a browser that runs scripts never acts on. */
const INERT = /<!--[\s\S]*?(?:-->|$)|<(noscript|script|template|textarea)\b[\s\S]*?(?:<\/\1|$)/gi

function metaRefreshIn(html: string): string {
  if (!/http-equiv\s*=\s*["']?refresh/i.test(html)) return ''
  const tags = html.replace(INERT, '').match(/<meta\s[^<>]*>/gi) ?? []
  const tag = tags.find((tag) => /http-equiv\s*=\s*["']?refresh/i.test(tag)) ?? ''
  const [, ...values] = /\scontent\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*))/i.exec(tag) ?? []
  return values.join('').replaceAll('&amp;', '&')
}

/** Where a `Refresh` header or a `<meta>` sends the reader at once, so that nobody sees the page itself. */
export function refreshOf(headers: Headers, html: string, url: URL): Redirect | undefined {
  const refresh = headerOf(headers, 'refresh') || metaRefreshIn(html)
  const reference = /^\s*0(?:\.\d*)?[\s;,]+(?:url\s*=\s*)?["']?([^"']*)/i.exec(refresh)?.[1]
  const target = reference ? resolve(reference, url) : undefined
  return target && target.href.split('#')[0] !== url.href.split('#')[0] ? { target, isPermanent: false } : undefined
}
