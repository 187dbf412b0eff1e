import { type HTMLElement, parse } from 'node-html-parser'
import { sha256 } from '../../../../protocol/digest.js'
import { failure } from '../../../driver.js'
import type { Failure } from '../../../reader.js'
import { decode, decodeBytewise, encodingOf, isMalformed } from './decode.js'
import { hasMarks, withoutFlags } from './lines.js'
import { Renderer } from './render.js'
import { Styles } from './styles.js'

const noMatch = failure('source_unreadable', "The provider's selector matches nothing on this page.")
const noText = failure(
  'source_unreadable',
  "What the provider's selector matches on this page has no text. A page that is filled in by scripts can't be read.",
)

export const parsePage = (html: string): HTMLElement =>
  parse(html, { blockTextElements: { script: false, style: false, noscript: false }, parseNoneClosedTags: true })

function outermost(matches: HTMLElement[]): HTMLElement[] {
  const matched = new Set(matches)
  return matches.filter(({ parentNode }) => {
    let ancestor: HTMLElement | null = parentNode
    while (ancestor && !matched.has(ancestor)) ancestor = ancestor.parentNode
    return !ancestor
  })
}

/** The parser's own text, on which stored hashes depend. It recurses, so a page may be too deep for it. */
function wordsOf(matches: HTMLElement[]): string | undefined {
  try {
    return matches.map(({ structuredText }) => structuredText).join('\n')
  } catch {
    return undefined
  }
}

interface Rendition {
  /** With all marks and layout. */
  flaggedText: string
  hasLayout: boolean
  /** The words alone, where they say all that the page does. */
  words: string | undefined
}

function render(html: string, selector: string): Rendition | Failure {
  const page = parsePage(html)
  const matches = outermost(page.querySelectorAll(selector))
  if (matches.length === 0) return noMatch
  const renderer = new Renderer(new Styles(page, html))
  const flaggedText = matches.map((match) => renderer.render(match)).join('\n')
  if (!renderer.hasText) return noText
  const words = renderer.needsLayout || hasMarks(flaggedText) ? undefined : wordsOf(matches)
  return { flaggedText, hasLayout: renderer.hasLayout, words: words?.trim() ? words : undefined }
}

export interface Excerpt {
  text: string
  /** Set where different pages could give this same text. Otherwise the text's hash is the revision. */
  revision?: string
  /** The text is the words alone, and only the revision covers their layout. */
  isOrdinary?: true
}

/** The text of what matches. Other markup is left out, since tokens and nonces live there. */
export function excerptOf(bytes: Buffer, contentType: string, selector: string): Excerpt | Failure {
  const encoding = encodingOf(bytes, contentType)
  const rendition = render(decode(bytes, encoding), selector)
  if ('ok' in rendition) return rendition
  const { flaggedText, hasLayout, words } = rendition
  const text = words ?? withoutFlags(flaggedText)
  const versionOf = (...parts: string[]) => ({ text, revision: sha256(JSON.stringify(parts)) })
  if (flaggedText.includes('\ufffd') && isMalformed(bytes, encoding)) {
    // Any malformed bytes decode to U+FFFD, so the revision has to cover the bytes themselves.
    const bytewise = /^(utf-16|iso-2022)/.test(encoding) ? noMatch : render(decodeBytewise(bytes), selector)
    return versionOf(flaggedText, 'ok' in bytewise ? sha256(bytes) : bytewise.flaggedText)
  }
  // A text's hash passes as the revision of any ordinary layout. So a flat list needs its own, or could become a nested one.
  if (text === flaggedText && !hasLayout) return { text }
  return words === undefined ? versionOf(flaggedText) : { ...versionOf(flaggedText), isOrdinary: true }
}
