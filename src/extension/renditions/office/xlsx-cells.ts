import { format, isDateFormat } from 'numfmt'
import { labelled, Paragraph } from '../paragraph.js'
import { damaged } from '../task.js'
import type { Part } from './archive.js'
import { plainNumber } from './drawing.js'
import { byAttribute, type Element, isOn, isTrue } from './xml.js'

const DAYS_FROM_1900_TO_1904 = 1462

/** ECMA-376, 18.8.30. Excel shows 14 and 22 as the reader's locale has them, so here they follow ISO 8601. */
const builtInFormats: Record<string, string> = {
  0: 'General',
  1: '0',
  2: '0.00',
  3: '#,##0',
  4: '#,##0.00',
  9: '0%',
  10: '0.00%',
  11: '0.00E+00',
  12: '# ?/?',
  13: '# ??/??',
  14: 'yyyy-mm-dd',
  15: 'd-mmm-yy',
  16: 'd-mmm',
  17: 'mmm-yy',
  18: 'h:mm AM/PM',
  19: 'h:mm:ss AM/PM',
  20: 'h:mm',
  21: 'h:mm:ss',
  22: 'yyyy-mm-dd h:mm',
  37: '#,##0 ;(#,##0)',
  38: '#,##0 ;[Red](#,##0)',
  39: '#,##0.00;(#,##0.00)',
  40: '#,##0.00;[Red](#,##0.00)',
  45: 'mm:ss',
  46: '[h]:mm:ss',
  47: 'mmss.0',
  48: '##0.0E+0',
  49: '@',
}

/** Excel writes a character that XML can't hold as `_x000D_`. */
const unescaped = (text: string): string =>
  text.replace(/_x([\da-f]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16))).replace(/\r\n?/g, '\n')

function fontMarks(font: Element | undefined): string[] {
  const script = /^su[pb]/.exec(font?.value('vertAlign') ?? '')?.[0]
  return [isOn(font?.child('strike')) && 'struck', script].filter((mark) => typeof mark === 'string')
}

/** A run without marks has those of its cell. */
type Runs = { text: string; marks?: string[] | undefined }[]

export const runsOf = (string: Element | undefined): Runs =>
  (string?.children() ?? []).flatMap((element) => {
    if (element.name === 't') return [{ text: unescaped(element.text) }]
    const font = element.child('rPr')
    return element.name === 'r'
      ? [{ text: unescaped(element.child('t')?.text ?? ''), marks: font && fontMarks(font) }]
      : []
  })

/** Whether a format has rounded a number, or hidden it or its sign. */
function losesDigits(value: string, shown: string): boolean {
  const digits = value.replace(/e.*|\D/g, '').replace(/^0+|0+$/g, '')
  return !shown.replace(/\D/g, '').includes(digits) || (value.startsWith('-') && !/[-(−]/.test(shown))
}

/** Writes the cells of one workbook as Excel shows them. */
export class Cells {
  /** The formats that a condition can give a cell. */
  readonly conditionalFormats: string[]
  readonly #strings: Runs[] = []
  readonly #styles: { id: string; code: string | undefined; marks: string[] }[]
  readonly #dayOffset: number

  constructor(workbook: Part) {
    workbook
      .byType('sharedStrings')[0]
      ?.parse((element) => element.name === 'si' && this.#strings.push(runsOf(element)) > 0)
    const styles = workbook.byType('styles')[0]?.root
    const codes = byAttribute('numFmtId', styles?.child('numFmts')?.children())
    const fonts = styles?.child('fonts')?.children() ?? []
    this.#styles = (styles?.child('cellXfs')?.children() ?? []).map(({ attrs: { numFmtId: id = '0', fontId } }) => ({
      id,
      code: codes.get(id)?.attrs.formatCode ?? builtInFormats[Number(id)],
      marks: fontMarks(fonts[Number(fontId ?? 0)]),
    }))
    this.conditionalFormats = (styles?.child('dxfs')?.children() ?? []).map((style) =>
      [...fontMarks(style.child('font')), ...style.children('numFmt').map(({ attrs }) => attrs.formatCode)].join(' '),
    )
    this.#dayOffset = isTrue(workbook.root.child('workbookPr')?.attrs.date1904) ? DAYS_FROM_1900_TO_1904 : 0
  }

  textOf(cell: Element, outerMarks: string[]): string {
    const { t: type = 'n', s = '0' } = cell.attrs
    const { id, code, marks } = this.#styles[Number(s)] ?? { id: '0', code: 'General', marks: [] }
    const paragraph = new Paragraph()
    const value = cell.child('v')?.text ?? ''
    const write = (text: string, own = marks) => paragraph.write(text, [...outerMarks, ...own])
    if (type === 'inlineStr' || (type === 's' && value)) {
      const runs = type === 's' ? this.#strings[Number(value)] : runsOf(cell.child('is'))
      if (!runs) throw damaged()
      // The fourth section of a format is for text, and an empty one hides it.
      for (const run of runs) write(run.text, [...(run.marks ?? marks), ...(code?.endsWith(';;;') ? ['hidden'] : [])])
    } else if (type === 'b' && value) write(isTrue(value) ? 'TRUE' : 'FALSE')
    else if (type === 'n' && value) write(this.#number(plainNumber(value), code, id))
    else write(unescaped(value))
    const formula = cell.child('f')
    // The other cells of a shared formula have only its index.
    if (formula) paragraph.note(labelled('formula', formula.text) || '[formula]')
    return paragraph.text()
  }

  #number(value: string, code: string | undefined, id: string): string {
    if (code?.toLowerCase() === 'general' || code === '@') return value
    try {
      if (code === undefined) return `${value} [format: ${id}]`
      if (isDateFormat(code)) {
        const days = Number(value) + (/\[[hms]+\]/i.test(code) ? 0 : this.#dayOffset)
        return format(code, days, { nbsp: false }).trim()
      }
      const shown = format(code, Number(value), { nbsp: false }).trim()
      return losesDigits(value, shown) ? `${shown} [value: ${value}]`.trim() : shown
    } catch {
      return `${value} ${labelled('format', code)}`
    }
  }
}
