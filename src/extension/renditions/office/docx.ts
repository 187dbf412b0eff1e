import { labelled, linesOf, marked, Paragraph, rowOf } from '../paragraph.js'
import { damaged, unreadable } from '../task.js'
import type { Part } from './archive.js'
import { blocksOf } from './blocks.js'
import { Fields } from './docx-fields.js'
import { DocxLists } from './docx-lists.js'
import { DocxStyles } from './docx-styles.js'
import { graphicText, mathText } from './drawing.js'
import { byAttribute, type Element, isOn } from './xml.js'

const revisions = new Map([
  ['del', 'deleted'],
  ['moveFrom', 'deleted'],
  ['cellDel', 'deleted'],
  ['ins', 'inserted'],
  ['moveTo', 'inserted'],
  ['cellIns', 'inserted'],
])
const characters = new Map([
  ['tab', '\t'],
  ['ptab', '\t'],
  ['br', '\n'],
  ['cr', '\n'],
  ['noBreakHyphen', '-'],
])

interface Context {
  part: Part
  marks: string[]
  /** The styles of the table and the paragraph. */
  styles: Element[][]
  fields: Fields
  target?: string | undefined
  isInNote?: boolean
}

const revisionsIn = (properties: Element | undefined): string[] =>
  properties?.children().flatMap(({ name }) => revisions.get(name) ?? []) ?? []

const withMarks = (context: Context, marks: string[]): Context =>
  marks.length > 0 ? { ...context, marks: [...context.marks, ...marks] } : context

class DocxReader {
  readonly #styles: DocxStyles
  readonly #lists: DocxLists
  readonly #notes = new Map<string, Map<string | undefined, Element>>()

  constructor(private readonly document: Part) {
    this.#styles = new DocxStyles(document)
    this.#lists = new DocxLists(document, this.#styles)
  }

  story(root: Element, part: Part, isInNote = false): string {
    return this.#blocks(root, { part, marks: [], styles: [], fields: new Fields(), isInNote })
  }

  #blocks(parent: Element, context: Context): string {
    return blocksOf(parent, (element) => this.#block(element, context))
  }

  #block(element: Element, context: Context): string {
    if (element.name === 'altChunk') throw unreadable('This document holds a part of another format. Save it in Word.')
    if (element.name === 'oMath') return mathText(element)
    if (element.name === 'tbl') return this.#table(element, context)
    if (element.name !== 'p')
      return this.#blocks(element, withMarks(context, [revisions.get(element.name) ?? []].flat()))
    const paragraph = new Paragraph()
    const prefix = this.#lists.prefixOf(element)
    this.#inline(element, paragraph, { ...context, styles: [this.#styles.ofParagraph(element), ...context.styles] })
    context.fields.endParagraph()
    return paragraph.text(prefix)
  }

  #table(table: Element, outer: Context): string {
    const context = { ...outer, styles: [this.#styles.chain(table.value('tblPr', 'tblStyle'))] }
    const rows = table.find('tr').map((row) => {
      const skipped = Math.min(Number(row.value('trPr', 'gridBefore')) || 0, 64)
      const rowMarks = [...revisionsIn(row.child('trPr')), ...(isOn(row.child('trPr', 'hidden')) ? ['hidden'] : [])]
      const cells = row.find('tc').map((cell) => {
        const text = this.#blocks(cell, withMarks(context, [...rowMarks, ...revisionsIn(cell.child('tcPr'))]))
        const span = Number(cell.value('tcPr', 'gridSpan'))
        const merges = [cell.child('tcPr', 'vMerge'), cell.child('tcPr', 'hMerge')]
        const isMerged = merges.some((merge) => merge && merge.attrs.val !== 'restart')
        return [span > 1 && `[colspan: ${span}]`, isMerged && '[merged]', text].filter(Boolean).join(' ')
      })
      return rowOf([...new Array<string>(Math.max(0, skipped)).fill(''), ...cells])
    })
    return rows.join('\n')
  }

  /** An element that it does not know is read for the text in it. */
  #inline(parent: Element, paragraph: Paragraph, context: Context): void {
    const { fields, part } = context
    const write = (text: string) => {
      if (!fields.hidesText) paragraph.write(text, context.marks, context.target ?? fields.target)
    }
    for (const element of parent.children()) {
      const { name, attrs } = element
      const enter = (inner = context) => this.#inline(element, paragraph, inner)
      const revision = revisions.get(name)
      if (/Pr$/.test(name)) continue
      if (name === 't' || name === 'delText') write(element.text)
      else if (characters.has(name)) write(characters.get(name) ?? '')
      else if (name === 'sym') write(labelled('symbol', `${attrs.font} ${attrs.char?.toUpperCase()}`))
      else if (name === 'r') enter(withMarks(context, this.#marksOf(element, context)))
      else if (revision) enter(withMarks(context, [revision]))
      else if (name === 'rt') enter(withMarks(context, ['ruby']))
      else if (name === 'oMath') write(mathText(element))
      else if (name === 'hyperlink') enter({ ...context, target: targetOf(element, part) })
      else if (name === 'instrText' || name === 'delInstrText') fields.instruct(element.text)
      else if (name === 'fldChar' && attrs.fldCharType === 'separate') fields.separate()
      else if (name === 'fldChar') write(attrs.fldCharType === 'end' ? fields.end() : fields.begin(element))
      else if (name === 'fldSimple') {
        fields.begin(element)
        fields.separate()
        enter()
        write(fields.end())
      } else if (/^(footnote|endnote|comment)Reference$/.test(name)) this.#note(element, paragraph, context)
      else if (/^(drawing|pict|object)$/.test(name)) paragraph.follow(this.#drawing(element, context))
      else enter()
    }
  }

  #marksOf(run: Element, { styles }: Context): string[] {
    const marks = this.#styles.marksOf(run, styles)
    const isReference = run.child('footnoteReference') ?? run.child('endnoteReference')
    return isReference ? marks.filter((mark) => mark !== 'sup') : marks
  }

  #note(reference: Element, paragraph: Paragraph, context: Context): void {
    // A note may hold a reference to itself.
    if (context.isInNote) return
    const kind = reference.name.replace('Reference', '')
    const [part] = this.document.byType(`${kind}s`)
    const notes = this.#notes.get(kind) ?? byAttribute('id', part?.root.children())
    this.#notes.set(kind, notes)
    const note = notes.get(reference.attrs.id)
    if (!part || !note) throw damaged()
    if (kind !== 'comment') paragraph.write('[^]', context.marks)
    const marks = context.marks.filter((mark) => mark === 'deleted')
    paragraph.note(marked(marks, labelled(kind, this.story(note, part, true))))
  }

  #drawing(drawing: Element, context: Context): string {
    const found = drawing.find('txbxContent', 'textpath', 'chart', 'relIds', 'docPr', 'OLEObject')
    const marks = [...new Set(context.marks)].sort()
    const texts = found.map((element) => {
      if (element.name === 'txbxContent')
        return this.#blocks(element, { ...withMarks(context, ['text box']), styles: [], fields: new Fields() })
      if (element.name === 'textpath') return marked(marks, labelled('text box', element.attrs.string))
      return marked(marks, graphicText(element, context.part))
    })
    return linesOf(texts)
  }
}

function targetOf({ attrs }: Element, part: Part): string | undefined {
  const target = part.targetOf(attrs['r:id'])
  return target && attrs.anchor ? `${target}#${attrs.anchor}` : target
}

export function docxText(document: Part): string {
  const reader = new DocxReader(document)
  const body = reader.story(document.root, document)
  const sections = document.root.find('sectPr')
  // Word keeps the headers for first and even pages after they are switched off.
  const isShown: Record<string, boolean> = {
    default: true,
    first: sections.some((section) => isOn(section.child('titlePg'))),
    even: isOn(document.byType('settings')[0]?.root.child('evenAndOddHeaders')),
  }
  const margins = (kind: string) => {
    const references = sections.flatMap((section) => section.children(`${kind}Reference`))
    const shown = references.filter(({ attrs }) => isShown[attrs.type ?? 'default'])
    const parts = new Set(shown.map(({ attrs }) => document.byId(attrs['r:id'])))
    return [...new Set([...parts].map((part) => marked([kind], reader.story(part.root, part))))].sort()
  }
  return linesOf([...margins('header'), body, ...margins('footer')])
}
