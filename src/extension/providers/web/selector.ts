import { isUtf8 } from 'node:buffer'
import { type HTMLElement, parse } from 'node-html-parser'
import type { EntryOf } from '../../config.js'
import { failure, type Origin, unavailable } from '../../origin.js'
import { readingOf } from '../../reading/content.js'
import { openWeb, readWhole } from './web.js'

const noMatch = failure('source_unreadable', "The provider's selector matches nothing on this page.")

function decode(bytes: Buffer, contentType: string): string {
  const declared = /charset\s*=\s*["']?([\w-]+)/i.exec(`${contentType} ${bytes.toString('latin1', 0, 1024)}`)?.[1]
  const fallback = isUtf8(bytes) ? 'utf-8' : 'windows-1252'
  try {
    return new TextDecoder(declared ?? fallback).decode(bytes)
  } catch {
    return new TextDecoder(fallback).decode(bytes)
  }
}

function select(html: string, selector: string): HTMLElement[] {
  const page = parse(html, {
    blockTextElements: { script: false, style: false, noscript: false },
    parseNoneClosedTags: true,
  })
  return page.querySelectorAll(selector)
}

/** The text of what matches, a line for each block. Markup is left out, since tokens and nonces live there. */
function textOf(matches: HTMLElement[]): string {
  const matched = new Set<HTMLElement | null>(matches)
  const isNested = ({ parentNode }: HTMLElement): boolean =>
    parentNode !== null && (matched.has(parentNode) || isNested(parentNode))
  return matches
    .filter((element) => !isNested(element))
    .map((element) => element.structuredText)
    .join('\n')
}

/** Parsing a page takes long enough to stall other gates, so this runs in a child process. */
export function openSelectingWeb(entry: EntryOf<'web'>): Origin {
  const selector = entry.selector ?? ''
  try {
    select('<p></p>', selector)
  } catch {
    throw unavailable("The provider's selector is not valid CSS.", 'Correct the key "selector".')
  }
  return openWeb(entry, async (body, contentType, work) => {
    if (contentType && !/html/i.test(contentType)) return readWhole(body, contentType, work)
    const matches = select(decode(body.bytes(), contentType), selector)
    body.discard()
    if (matches.length === 0) return noMatch
    const bytes = Buffer.from(textOf(matches))
    await work.hold(bytes.length)
    return work.admit(bytes.length) ?? readingOf(bytes, { mediaType: 'text/plain' })
  })
}
