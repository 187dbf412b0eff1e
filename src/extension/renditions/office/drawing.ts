// DrawingML: the shapes, tables, charts and formulas that Word, PowerPoint and Excel share.
import { labelled, linesOf, marked, Paragraph, rowOf } from '../paragraph.js'
import type { Part } from './archive.js'
import { levelOf, listPrefix, numeral } from './numerals.js'
import { type Element, isTrue } from './xml.js'

const MATH_PARTS = /^(num|den|sup|sub|deg|rad|lim|d|mr|bar|acc|nary|del|ins)$/
const numeralStyles = { alphaLc: 'a', alphaUc: 'A', romanLc: 'i', romanUc: 'I' }

/** Names each part of a formula, so that a half does not read as twelve. */
export function mathText(parent: Element): string {
  const texts = parent.children().map((element) => {
    if (element.name === 't' || element.name === 'delText') return element.text
    if (/^(chr|begChr|endChr)$/.test(element.name)) return element.attrs.val ?? ''
    if (MATH_PARTS.test(element.name)) return labelled(element.name, mathText(element))
    return mathText(element) + (element.name === 'e' && parent.children('e').length > 1 ? ';' : '')
  })
  return texts.join('')
}

/** Programs write the same number with more or fewer digits, and Excel shows at most 15. */
export const plainNumber = (text: string): string =>
  text.trim() && Number.isFinite(Number(text)) ? String(Number(Number(text).toPrecision(15))) : text

/** A chart's titles, and the names and values of its series. */
function chartText(chart: Element): string {
  const texts = chart.find('ser', 'series', 'data', 'p').map((element) => {
    if (element.name === 'p') return paragraphOf(element)
    const values = (parent: Element) =>
      parent.find('pt', 'v').map((point, at) => {
        const { idx = `${at}` } = point.attrs
        // An empty cell has no point.
        return (idx === `${at}` ? '' : `#${idx} `) + plainNumber(point.text.trim())
      })
    const columns = element.children().map(values)
    return rowOf(columns.filter(({ length }) => length > 0).map((column) => column.join('; ')))
  })
  return marked(['chart'], linesOf(texts))
}

const paragraphOf = (paragraph: Element): string =>
  paragraph
    .find('t')
    .map(({ text }) => text)
    .join('')

/** What has no text in its own part: a chart, a diagram, a picture's description or an embedded file. */
export function graphicText({ name, attrs }: Element, part: Part): string {
  if (name === 'chart') return chartText(part.byId(attrs['r:id']).root)
  if (name === 'relIds') return marked(['diagram'], shapesText(part.byId(attrs['r:dm']).root, part.byId(attrs['r:dm'])))
  return name === 'docPr' || name === 'cNvPr' ? labelled('image', attrs.descr) : '[object]'
}

/** `levels` holds the formats that the paragraph inherits, nearest first. */
function writeRuns(parent: Element, paragraph: Paragraph, part: Part, levels: Element[]): void {
  for (const run of parent.children()) {
    const formats = [run.child('rPr'), ...levels.map((level) => level.child('defRPr'))]
    const setting = (name: string) => formats.map((format) => format?.attrs[name]).find(Boolean)
    const baseline = Number.parseFloat(setting('baseline') ?? '')
    const marks = [/^(sng|dbl)/.test(setting('strike') ?? '') && 'struck', baseline > 0 && 'sup', baseline < 0 && 'sub']
    const target = part.targetOf(run.child('rPr', 'hlinkClick')?.attrs['r:id'])
    const field = /^(slidenum|datetime)/.exec(run.attrs.type ?? '')?.[0]
    const words = run.name === 'br' ? '\n' : field ? `[${field}]` : (run.child('t')?.text ?? mathText(run))
    paragraph.write(
      words,
      marks.filter((mark) => mark !== false),
      target,
    )
  }
}

/** `inherited` holds the list styles of the shape's layout and master. */
function bodyText(body: Element, part: Part, inherited: Element[] = []): string {
  const styles = [...body.children('lstStyle'), ...inherited]
  const counts: ({ scheme: string; number: number } | undefined)[] = []
  const texts = body.children('p').map((element) => {
    const level = levelOf(element.child('pPr')?.attrs.lvl)
    const levels = styles.flatMap((style) => style.child(`lvl${level + 1}pPr`) ?? [])
    const paragraph = new Paragraph()
    writeRuns(element, paragraph, part, levels)
    if (!paragraph.text()) return ''
    const formats = [...element.children('pPr'), ...levels]
    const [bullet] = formats.flatMap((format) => format.find('buNone', 'buAutoNum', 'buChar', 'buBlip'))
    const before = counts.splice(level)[0]
    if (bullet?.name !== 'buAutoNum')
      return paragraph.text(listPrefix(level, bullet && bullet.name !== 'buNone' ? '-' : ''))
    const { type = '', startAt = '1' } = bullet.attrs
    const number = before?.scheme === type + startAt ? before.number + 1 : Number(startAt)
    counts[level] = { scheme: type + startAt, number }
    const style = Object.entries(numeralStyles).find(([name]) => type.startsWith(name))?.[1]
    return paragraph.text(listPrefix(level, `${numeral(number, style)}.`))
  })
  return linesOf(texts)
}

function tableText(table: Element, part: Part): string {
  const cellText = (cell: Element) => {
    const isMerged = isTrue(cell.attrs.hMerge) || isTrue(cell.attrs.vMerge)
    return `${isMerged ? '[merged] ' : ''}${shapesText(cell, part)}`.trimEnd()
  }
  return linesOf(table.children('tr').map((row) => rowOf(row.children('tc').map(cellText))))
}

/** The text of all shapes below `parent`, from the back to the front. */
export function shapesText(parent: Element, part: Part, stylesOf?: (shape: Element) => Element[]): string {
  const texts = parent.children().map((element) => {
    const { name } = element
    if (name === 'txBody' || name === 't') return bodyText(element, part, stylesOf?.(parent))
    if (name === 'tbl') return tableText(element, part)
    if (/^(chart|relIds|oleObj)$/.test(name)) return graphicText(element, part)
    if (name === 'cNvPr') {
      const target = part.targetOf(element.child('hlinkClick')?.attrs['r:id'])
      return linesOf([graphicText(element, part), labelled('link', target)])
    }
    const isHidden = element.children().some((child) => isTrue(child.child('cNvPr')?.attrs.hidden))
    return marked(isHidden ? ['hidden'] : [], shapesText(element, part, stylesOf))
  })
  return linesOf(texts)
}
