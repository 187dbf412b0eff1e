import { HTMLElement, TextNode } from 'node-html-parser'
import { encodingOf } from '../providers/web/page/decode.js'
import { parsePage } from '../providers/web/page/excerpt.js'
import { withoutFlags } from '../providers/web/page/lines.js'
import { Renderer } from '../providers/web/page/render.js'
import { Styles } from '../providers/web/page/styles.js'
import { linkNote } from './paragraph.js'
import { unreadable } from './task.js'
import { decodeText } from './text.js'

const BLOCKS = /^(p|li|td|th|dd|dt|h[1-6]|div|blockquote|figcaption|caption|nav|header|footer|section|body)$/

const asHtml = (text: string) => text.replaceAll('&', '&amp;')

/** The renderer leaves out where a link leads. It goes after the link's block, so that the words can be quoted. */
function noteLinks(page: HTMLElement): void {
  const notes: [HTMLElement, string][] = []
  const pending: [HTMLElement, HTMLElement][] = [[page, page]]
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [element, outer] = next
    const target = element.localName === 'a' && element.getAttribute('href')?.trim()
    if (target && !target.startsWith('#')) notes.push([outer, linkNote(element.text, target)])
    const block = BLOCKS.test(element.localName) ? element : outer
    for (const child of element.childNodes.toReversed()) if (child instanceof HTMLElement) pending.push([child, block])
  }
  for (const [block, note] of notes) block.childNodes.push(new TextNode(` ${asHtml(note)}`, block))
}

export function htmlText(bytes: Buffer, contentType: string): string {
  // The parser takes a doctype for text.
  const html = decodeText(bytes, encodingOf(bytes, contentType)).replace(/<(!doctype|\?xml)\s[^<>]*>/gi, '')
  const page = parsePage(html)
  const renderer = new Renderer(new Styles(page, html))
  // The parser's own root has no name, which the renderer needs.
  const root = new HTMLElement('div', {}, '', page)
  root.childNodes = page.childNodes
  noteLinks(root)
  const text = withoutFlags(renderer.render(root))
  if (!renderer.hasText) throw unreadable("This page has no text. One that is filled in by scripts can't be read.")
  return `${text}\n`
}
