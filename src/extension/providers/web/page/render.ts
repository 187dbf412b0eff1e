import { HTMLElement, type Node, TextNode } from 'node-html-parser'
import { type Format, flagged, Lines } from './lines.js'
import { isList, ListNumbers } from './lists.js'
import { hidingProperties, marksOf, stateOf } from './marks.js'
import type { Styles } from './styles.js'

/** Stored hashes depend on this list. A name is in it in lower case and in upper case, but not in mixed case. */
const BLOCKS = new Set(
  `address article aside blockquote br dd details dialog div dt fieldset figcaption figure footer form h1 h2 h3 h4 h5
   h6 header hgroup hr li main nav ol p pre section table td tr ul`
    .split(/\s+/)
    .flatMap((name) => [name, name.toUpperCase()]),
)
const CELL_ROLES = ['cell', 'gridcell', 'columnheader', 'rowheader']
const FORMULAS = ['msup', 'msub', 'msubsup', 'mfrac', 'mroot']
/** Tags that are never closed can nest by the thousand. These bound what each line repeats. */
const MAX_SAME_MARKS = 4
const MAX_INDENT = 32

/** What an element takes over from those around it. */
interface Context extends Format {
  hiddenBy: readonly string[]
  list?: HTMLElement
  /** Counted from the match. */
  listDepth: number
  row?: { cells: number; format: Format; writesBefore: number } | undefined
}

const PAGE: Context = { marks: [], indent: '', isPreformatted: false, hiddenBy: [], listDepth: 0 }

const formatOf = (context: Context): Format =>
  context.hiddenBy.length > 0 ? { ...context, marks: [...context.marks, 'hidden'] } : context

/** Turns elements into text, with marks for the markup that changes what the words mean. */
export class Renderer {
  /** Whether anything rendered so far holds more than white space, list numbers and table borders. */
  hasText = false
  /** Whether it holds a list, a table or preformatted text. */
  hasLayout = false
  #hasEmptyCell = false
  #lines = new Lines()
  #writes = 0
  readonly #numbers: ListNumbers
  readonly #ancestors = new Map<HTMLElement, Context>()

  constructor(private readonly styles: Styles) {
    this.#numbers = new ListNumbers(styles)
  }

  /** Whether the words alone would put a value in the wrong column, or an item under the wrong number. */
  get needsLayout(): boolean {
    return this.#hasEmptyCell || this.#numbers.isIrregular
  }

  /** The result has its marks flagged. It uses no recursion, since a page may nest deeper than the stack allows. */
  render(match: HTMLElement): string {
    this.#lines = new Lines()
    const pending: ([Node, Context] | (() => void))[] = [[match, this.#around(match)]]
    for (let next = pending.pop(); next; next = pending.pop()) {
      if (typeof next === 'function') next()
      else if (next[0] instanceof TextNode) this.#text(next[0], next[1])
      else if (next[0] instanceof HTMLElement) {
        const element = next[0]
        const context = this.#open(element, next[1])
        const writesBefore = this.#writes
        pending.push(() => this.#close(element, context, this.#writes === writesBefore))
        const operands = FORMULAS.includes(element.localName) ? element.children : undefined
        for (const child of (operands ?? element.childNodes).toReversed()) {
          pending.push([child, context])
          if (operands && child !== operands[0]) pending.push(() => this.#write(`${flagged(',')} `, context))
        }
      }
    }
    return this.#lines.finish()
  }

  #around(match: HTMLElement): Context {
    const unknown: HTMLElement[] = []
    let ancestor: HTMLElement | null = match.parentNode
    for (; ancestor?.parentNode && !this.#ancestors.has(ancestor); ancestor = ancestor.parentNode)
      unknown.push(ancestor)
    let context = (ancestor && this.#ancestors.get(ancestor)) ?? PAGE
    for (const element of unknown.reverse()) {
      context = this.#inherit(element, context)
      this.#ancestors.set(element, context)
    }
    return context
  }

  #inherit(element: HTMLElement, outer: Context): Context {
    const style = this.styles.of(element)
    const isNew = (mark: string) => outer.marks.filter((other) => other === mark).length < MAX_SAME_MARKS
    return {
      ...outer,
      marks: outer.marks.concat(marksOf(element, style).filter(isNew)),
      // An image's colour is only that of its `alt` while it loads.
      hiddenBy: element.localName === 'img' ? outer.hiddenBy : hidingProperties(style, outer.hiddenBy),
      isPreformatted: outer.isPreformatted || element.localName === 'pre',
      list: isList(element) ? element : outer.list,
    }
  }

  #open(element: HTMLElement, outer: Context): Context {
    const context = this.#inherit(element, outer)
    const name = element.localName
    if (BLOCKS.has(element.rawTagName) || isRow(element)) this.#lines.endBlock()
    if (name === 'table') context.row = undefined
    if (isRow(element)) context.row = { cells: 0, format: formatOf(context), writesBefore: this.#writes }
    if (isCell(element)) this.#openCell(element, context)
    if (isList(element)) context.listDepth++
    if (name === 'li') this.#openItem(element, context)
    this.hasLayout ||= name === 'li' || isRow(element) || context.isPreformatted
    const state = stateOf(element, formatOf(context).marks.includes('hidden'))
    if (state) this.#write(` ${flagged(state)} `, context)
    this.hasText ||= state !== undefined
    return context
  }

  #openCell(cell: HTMLElement, context: Context): void {
    const { row } = context
    if (row && row.cells++ > 0) {
      this.#lines.nextCell(row.format, row.writesBefore === this.#writes)
      this.#writes++
    }
    for (const attribute of ['colspan', 'rowspan']) {
      const span = Number.parseInt(cell.getAttribute(attribute) ?? '', 10)
      if (span > 1 || span === 0) this.#write(` ${flagged(`[${attribute}: ${span}]`)} `, context)
    }
  }

  #openItem(item: HTMLElement, context: Context): void {
    const number = context.list && this.#numbers.of(item, context.list)
    const marker = number ? `${number}. ` : context.listDepth > 1 ? '- ' : ''
    this.#lines.startItem(context.indent, marker)
    context.listDepth ||= 1
    if (marker && context.indent.length < MAX_INDENT) context.indent += '  '
  }

  #close(element: HTMLElement, { row }: Context, isEmpty: boolean): void {
    // The corner of a table's headers is often empty.
    this.#hasEmptyCell ||= isEmpty && isCell(element) && !(element.localName === 'th' && row?.cells === 1)
    if (element.localName === 'li') this.#lines.endItem()
    if (isRow(element)) this.#lines.endRow()
    if (BLOCKS.has(element.rawTagName) || isRow(element)) this.#lines.endBlock()
  }

  #text(node: TextNode, context: Context): void {
    this.hasText ||= /[^\s\p{Cf}]/u.test(node.text)
    if (context.isPreformatted) this.#write(node.text.replace(/\r\n?/g, '\n'), context)
    else if (node.isWhitespace) this.#lines.space()
    else this.#write(node.trimmedText, context)
  }

  #write(text: string, context: Context): void {
    this.#lines.write(text, formatOf(context))
    this.#writes++
  }
}

const isRow = ({ localName, attrs }: HTMLElement): boolean => localName === 'tr' || attrs.role === 'row'

const isCell = ({ localName, attrs }: HTMLElement): boolean =>
  localName === 'td' || localName === 'th' || CELL_ROLES.includes(attrs.role ?? '')
