import { labelled, linesOf, marked, Paragraph, rowOf } from '../paragraph.js'
import { checkLength, damaged, withoutText } from '../task.js'
import type { Archive } from './archive.js'
import { blocksOf } from './blocks.js'
import { levelOf } from './numerals.js'
import { countItem, type Look, OdtStyles } from './odt-styles.js'
import { byAttribute, Element, isTrue } from './xml.js'

/** Templates of indexes, the names and dates of authors, and what is read where it is referred to. */
const SKIPPED =
  /-source$|-decls$|^(tracked-changes|change-info|creator|creator-initials|date|sender-initials|note-citation|number|binary-data)$/
const SHAPES = /^(frame|custom-shape|g|rect|ellipse|circle|line|connector|polygon|polyline|path|caption|measure)$/
const characters = new Map([
  ['tab', '\t'],
  ['line-break', '\n'],
  ['page-number', '[page]'],
  ['page-count', '[numpages]'],
])

interface Context {
  look: Look
  marks: string[]
  target?: string | undefined
  list?: { style: Element | undefined; counts: number[]; level: number } | undefined
}

const PLAIN: Context = { look: {}, marks: [] }

function countOf(text: string, count = '1'): number {
  checkLength(Math.max(1, text.length) * Number(count))
  return Number(count)
}

const repeated = (text: string, count?: string): string[] => new Array<string>(countOf(text, count)).fill(text)

class OdtReader {
  readonly #changes: Map<string | undefined, Element>
  readonly #insertions = new Set<string | undefined>()
  readonly #deletions = new Set<string | undefined>()
  readonly #headingCounts: number[] = []
  /** The counts of lists that others may continue, by their id and by their style. */
  readonly #counts = new Map<string | Element | undefined, number[]>()
  #prefix = ''

  constructor(
    private readonly archive: Archive,
    private readonly styles: OdtStyles,
    root: Element,
  ) {
    this.#changes = byAttribute('id', root.find('changed-region'))
  }

  blocks(parent: Element, context: Context): string {
    return blocksOf(parent, (element) => this.#block(element, context))
  }

  #block(element: Element, context: Context): string {
    const { name, attrs } = element
    if (SKIPPED.test(name)) return ''
    if (name === 'p' || name === 'h') return this.#paragraph(element, context)
    if (name === 'list') return this.#list(element, context)
    if (name === 'table-row') return this.#row(element, context)
    if (name === 'title' || name === 'desc') return labelled('image', element.text)
    if (name.startsWith('change')) return this.#change(element, context)
    if (name.startsWith('object')) return this.#object(element)
    if (name === 'forms') return linesOf(controlsIn(element))
    const isHidden = (name === 'section' && (attrs.display ?? 'true') !== 'true') || attrs.display === 'false'
    return this.blocks(element, isHidden ? { ...context, marks: [...context.marks, 'hidden'] } : context)
  }

  #paragraph(element: Element, context: Context): string {
    const { name, attrs } = element
    let prefix = this.#prefix
    this.#prefix = ''
    const ownList = this.styles
      .chain('paragraph', attrs['style-name'])
      .find((style) => 'list-style-name' in style.attrs)
    const isOutline = name === 'h' && !context.list && ownList?.attrs['list-style-name'] !== ''
    if (isOutline && this.styles.outline && !isTrue(attrs['is-list-header'])) {
      const level = levelOf(Number(attrs['outline-level'] ?? 1) - 1)
      prefix = countItem(this.styles.outline, this.#headingCounts, level, attrs['start-value'])
    }
    const paragraph = new Paragraph()
    const marks = element.find('hidden-paragraph').some((field) => isTrue(field.attrs['is-hidden'])) ? ['hidden'] : []
    const look = this.styles.lookOf('paragraph', attrs['style-name'], {})
    this.#inline(element, paragraph, { look, marks: [...context.marks, ...marks] })
    return paragraph.text(prefix)
  }

  #list(list: Element, context: Context): string {
    const { attrs } = list
    const style = this.styles.list(attrs['style-name']) ?? context.list?.style
    const continued = attrs['continue-list'] ?? (isTrue(attrs['continue-numbering']) ? style : undefined)
    const counts = context.list?.counts ?? (continued ? this.#counts.get(continued) : undefined) ?? []
    this.#counts.set(attrs.id, counts).set(style, counts)
    const level = levelOf((context.list?.level ?? -1) + 1)
    const items = list.children().map((item) => {
      const isCounted = item.name === 'list-item' && item.children()[0]?.name !== 'list'
      this.#prefix = isCounted ? countItem(style, counts, level, item.attrs['start-value']) : ''
      return this.blocks(item, { ...context, list: { style, counts, level } })
    })
    return linesOf(items)
  }

  #row(row: Element, outer: Context): string {
    const isHidden = (row.attrs.visibility ?? 'visible') !== 'visible'
    const context = { ...PLAIN, marks: isHidden ? [...outer.marks, 'hidden'] : outer.marks }
    const cells = row.children().flatMap((cell) => {
      const text = `${cell.name === 'covered-table-cell' ? '[merged] ' : ''}${this.blocks(cell, context)}`.trimEnd()
      return repeated(text, cell.attrs['number-columns-repeated'])
    })
    return repeated(rowOf(cells), row.attrs['number-rows-repeated']).join('\n')
  }

  /** Returns the words that were deleted at this place. */
  #change({ name, attrs: { 'change-id': id } }: Element, context: Context): string {
    const region = this.#changes.get(id)
    const open = region?.child('insertion') ? this.#insertions : region?.child('deletion') && this.#deletions
    if (name === 'change-start') open?.add(id)
    if (name === 'change-end') open?.delete(id)
    const deletion = name === 'change' && region?.child('deletion')
    if (!deletion || !this.#changes.delete(id)) return ''
    return this.blocks(deletion, { ...PLAIN, marks: [...context.marks, 'deleted'] })
  }

  /** A chart or a formula is a document of its own. */
  #object({ attrs }: Element): string {
    const root = this.archive.xml(`${attrs.href?.replace(/^\.\/|\/$/g, '')}/content.xml`)
    const words = root?.find('p', 'annotation').map(({ text }) => text.trim())
    return labelled('object', words?.join(' | ') || root?.text) || '[object]'
  }

  /** An element that it does not know, such as a field, is read for the text in it. */
  #inline(parent: Element, paragraph: Paragraph, context: Context): void {
    const write = (text: string, ...more: string[]) => {
      const marks = Object.entries(context.look).flatMap(([mark, isSet]) => (isSet ? [mark] : []))
      if (this.#insertions.size > 0) marks.push('inserted')
      if (this.#deletions.size > 0) marks.push('deleted')
      paragraph.write(text, [...context.marks, ...marks, ...more], context.target)
    }
    for (const node of parent.nodes) {
      if (typeof node === 'string') {
        write(node.replace(/[ \t\r\n]+/g, ' '))
        continue
      }
      const { name, attrs } = node
      const enter = (inner = context) => this.#inline(node, paragraph, inner)
      if (characters.has(name)) write(characters.get(name) ?? '')
      else if (name === 's') write(' '.repeat(countOf(' ', attrs.c)))
      else if ((name === 'date' || name === 'time') && !isTrue(attrs.fixed)) write(`[${name}]`)
      else if (name === 'span')
        enter({ ...context, look: this.styles.lookOf('text', attrs['style-name'], context.look) })
      else if (name === 'a') enter({ ...context, target: attrs.href?.startsWith('#') ? undefined : attrs.href })
      else if (name === 'ruby-text') enter({ ...context, marks: [...context.marks, 'ruby'] })
      else if (name === 'hidden-text' && isTrue(attrs['is-hidden'])) write(attrs['string-value'] ?? node.text, 'hidden')
      else if (name.startsWith('fieldmark')) write(fieldState(node))
      else if (name.startsWith('change')) paragraph.write(this.#change(node, context))
      else if (name === 'annotation') paragraph.note(labelled('comment', this.blocks(node, PLAIN)))
      else if (name === 'note') {
        write('[^]')
        paragraph.note(labelled(attrs['note-class'] === 'endnote' ? 'endnote' : 'footnote', this.blocks(node, PLAIN)))
      } else if (SHAPES.test(name))
        paragraph.follow(this.blocks(node, { ...PLAIN, marks: [...context.marks, 'text box'] }))
      else if (name !== 'number' && name !== 'script') enter()
    }
  }
}

/** The form fields that LibreOffice keeps for Word. */
const fieldState = (field: Element): string =>
  field
    .children('param')
    .filter(({ attrs }) => /^(Checkbox_Checked|Dropdown_)/.test(attrs.name ?? ''))
    .map(({ attrs }) => labelled('value', attrs.value))
    .join('')

function controlsIn(parent: Element): string[] {
  return parent.children().flatMap((control) => {
    const { name, label, value, 'current-value': current, 'current-state': state } = control.attrs
    const shown = isTrue(control.attrs['current-selected']) ? 'selected' : (state ?? current ?? value)
    const own = shown && control.name !== 'property' ? labelled('field', `${label ?? name ?? ''} = ${shown}`) : ''
    return [own, ...(control.name === 'properties' ? [] : controlsIn(control))]
  })
}

export function odtText(archive: Archive): string {
  const content = archive.xml('content.xml')
  const body = content?.child('body')
  if (!content || !body) throw content ? withoutText() : damaged()
  const shared = archive.xml('styles.xml') ?? new Element('')
  const stylesOf = (part: Element) =>
    new OdtStyles([...shared.children('styles'), ...part.children('automatic-styles')])
  const text = new OdtReader(archive, stylesOf(content), body).blocks(body, PLAIN)
  const reader = new OdtReader(archive, stylesOf(shared), shared)
  const margins = (kind: string) => {
    const all = shared.find('master-page').flatMap((page) => page.children())
    const shown = all.filter(({ name, attrs }) => name.startsWith(kind) && attrs.display !== 'false')
    return [...new Set(shown.map((margin) => marked([kind], reader.blocks(margin, PLAIN))))].sort()
  }
  return linesOf([...margins('header'), text, ...margins('footer')])
}
