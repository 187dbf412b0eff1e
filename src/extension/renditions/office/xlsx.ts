import { labelled, linesOf, marked, rowOf } from '../paragraph.js'
import { checkLength, damaged } from '../task.js'
import type { Part } from './archive.js'
import { shapesText } from './drawing.js'
import { Cells, runsOf } from './xlsx-cells.js'
import { type Element, isTrue } from './xml.js'

const MAX_COLUMNS = 16_384

/** The row and column of a reference's first cell, counted from 0. */
function placeOf(reference = ''): [number, number] {
  const [, letters, row] = /^\$?([A-Z]{1,3})\$?([1-9]\d{0,6})/.exec(reference.toUpperCase()) ?? []
  if (!letters) throw damaged()
  return [Number(row) - 1, [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1]
}

const isHidden = ({ attrs }: Element): boolean => isTrue(attrs.hidden) || Number(attrs.width ?? attrs.ht) === 0

class Grid {
  readonly #rows = new Map<number, string[]>()
  #length = 0

  add(row: number, column: number, text: string): void {
    if (!text) return
    const cells = this.#rows.get(row) ?? []
    this.#length += text.length + Math.max(0, column + 1 - cells.length)
    checkLength(this.#length)
    cells[column] = cells[column] ? `${cells[column]} ${text}` : text
    this.#rows.set(row, cells)
  }

  /** Rows have no numbers, so that a new row changes no other. */
  lines(): string[] {
    const rows = [...this.#rows].sort(([a], [b]) => a - b)
    return rows.flatMap(([row, cells], index) => {
      const gap = row - (rows[index - 1]?.[0] ?? -1) - 1
      return [gap > 0 ? `[empty rows: ${gap}]` : '', rowOf(Array.from(cells, (cell = '') => cell))]
    })
  }
}

/** Takes each row as it is parsed, since a sheet's markup is many times the size of its text. */
function readRows(sheet: Part, cells: Cells, grid: Grid): Element {
  const hiddenColumns = new Uint8Array(MAX_COLUMNS)
  let row = -1
  return sheet.parse((element) => {
    const { name, attrs } = element
    if (name === 'col' && isHidden(element)) hiddenColumns.fill(1, Number(attrs.min) - 1, Number(attrs.max))
    if (name !== 'row') return false
    row = attrs.r ? Number(attrs.r) - 1 : row + 1
    let column = -1
    for (const cell of element.children('c')) {
      column = cell.attrs.r ? placeOf(cell.attrs.r)[1] : column + 1
      grid.add(row, column, cells.textOf(cell, isHidden(element) || hiddenColumns[column] ? ['hidden'] : []))
    }
    return true
  })
}

function addNotes(root: Element, sheet: Part, grid: Grid): void {
  for (const { attrs } of root.find('mergeCell')) {
    const [first, last = first] = (attrs.ref ?? '').split(':')
    const [[top, left], [bottom, right]] = [placeOf(first), placeOf(last)]
    if (right > left) grid.add(top, left, `[colspan: ${right - left + 1}]`)
    if (bottom > top) grid.add(top, left, `[rowspan: ${bottom - top + 1}]`)
  }
  for (const { attrs } of root.find('hyperlink')) {
    const target = [sheet.targetOf(attrs['r:id']), attrs.location].filter(Boolean).join('#')
    grid.add(...placeOf(attrs.ref), labelled('link', target))
  }
  // Excel repeats a threaded comment and its replies here.
  for (const comment of sheet.byType('comments').flatMap((part) => part.root.find('comment'))) {
    const words = runsOf(comment.child('text')).map(({ text }) => text)
    grid.add(...placeOf(comment.attrs.ref), labelled('comment', words.join('')))
  }
}

/** Conditions are not evaluated. A rule that strikes out or rewrites values is named instead. */
const conditionsOf = (root: Element, cells: Cells): string[] =>
  root.children('conditionalFormatting').flatMap((range) =>
    range.children('cfRule').map(({ attrs: { dxfId, type, operator }, text }) => {
      const effect = cells.conditionalFormats[Number(dxfId)]
      return labelled('conditional format', effect && [range.attrs.sqref, effect, 'if', type, operator, text].join(' '))
    }),
  )

function sheetText(sheet: Part, cells: Cells): string {
  const grid = new Grid()
  const root = readRows(sheet, cells, grid)
  addNotes(root, sheet, grid)
  // Without the codes for fonts, sizes, colours and alignment.
  const margins = (root.child('headerFooter')?.children() ?? []).map(({ name, text }) =>
    labelled(
      /Header/.test(name) ? 'header' : 'footer',
      text.replace(/&(&|"[^"]*"|\d+|K[\da-f+-]{6}|[LCRBIU])/gi, (_, code) => (code === '&' ? '&' : ' ')),
    ),
  )
  const controls = sheet
    .byType('ctrlProp')
    .map(({ root: { attrs } }) => labelled('control', [attrs.objectType, attrs.checked, attrs.sel].join(' ')))
  const drawings = sheet.byType('drawing').map((drawing) => shapesText(drawing.root, drawing))
  return linesOf([...grid.lines(), ...conditionsOf(root, cells), ...drawings, ...controls, ...new Set(margins)])
}

export function xlsxText(workbook: Part): string {
  const cells = new Cells(workbook)
  let text = ''
  for (const { attrs } of workbook.root.child('sheets')?.children('sheet') ?? []) {
    const lines = linesOf([labelled('sheet', attrs.name), sheetText(workbook.byId(attrs['r:id']), cells)])
    text += `${text && '\n\n'}${marked((attrs.state ?? 'visible') === 'visible' ? [] : ['hidden'], lines)}`
    checkLength(text.length)
  }
  return text
}
