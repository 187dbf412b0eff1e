import { type HTMLElement, parse } from 'node-html-parser'
import { sha256 } from '../../../../protocol/digest.js'
import { failure } from '../../../origin.js'
import type { Failure } from '../../../reader.js'
import { decode, decodeBytewise, encodingOf, isMalformed } from './decode.js'
import { withoutFlags } from './lines.js'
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

function flaggedTextOf(html: string, selector: string): string | Failure {
  const page = parsePage(html)
  const matches = outermost(page.querySelectorAll(selector))
  if (matches.length === 0) return noMatch
  const renderer = new Renderer(new Styles(page, html))
  const text = matches.map((match) => renderer.render(match)).join('\n')
  return renderer.hasText ? text : noText
}

export interface Excerpt {
  text: string
  /** Set where different pages could give this same text. Otherwise the text's hash is the revision. */
  revision?: string
}

/** The text of what matches. Other markup is left out, since tokens and nonces live there. */
export function excerptOf(bytes: Buffer, contentType: string, selector: string): Excerpt | Failure {
  const encoding = encodingOf(bytes, contentType)
  const flaggedText = flaggedTextOf(decode(bytes, encoding), selector)
  if (typeof flaggedText !== 'string') return flaggedText
  const text = withoutFlags(flaggedText)
  const versionOf = (...parts: string[]) => ({ text, revision: sha256(JSON.stringify(parts)) })
  if (!text.includes('\ufffd') || !isMalformed(bytes, encoding))
    return text === flaggedText ? { text } : versionOf(flaggedText)
  // Any malformed bytes decode to U+FFFD, so the revision has to cover the bytes themselves.
  const bytewise = /^(utf-16|iso-2022)/.test(encoding) ? noMatch : flaggedTextOf(decodeBytewise(bytes), selector)
  return versionOf(flaggedText, typeof bytewise === 'string' ? bytewise : sha256(bytes))
}
