import { linesOf } from '../paragraph.js'
import { checkLength, damaged, encrypted, unreadable, withoutText } from '../task.js'
import { type Annotation, noteOf, targetOf } from './annotations.js'
import { OPS, type Page, type Pdf, unknownFont, withPdf } from './engine.js'
import { boxAt, type Matrix } from './geometry.js'
import { layOut } from './layout.js'
import { markGlyphs } from './marks.js'
import { type Font, Painter } from './painter.js'

/** With a larger share of glyphs that stand for no known character, the text says too little of the document. */
const MAX_UNMAPPED_SHARE = 0.1

async function fontsOf(page: Page, names: string[]): Promise<Map<string, Font>> {
  const fonts = new Map<string, Font>()
  for (const name of new Set(names)) {
    const font = await new Promise((resolve) => page.commonObjs.get(name, resolve))
    if (typeof font !== 'object' || !font) throw unknownFont()
    fonts.set(name, font)
  }
  return fonts
}

async function readPage(page: Page, isLayerOn: (layer: unknown) => boolean) {
  const { transform, width, height } = page.getViewport({ scale: 1 })
  const matrix = transform as unknown as Matrix
  const { fnArray, argsArray } = await page.getOperatorList()
  const names = fnArray.flatMap((operator, at): string[] => {
    if (operator === OPS.setFont) return [argsArray[at][0]]
    const state: [string, string[]][] = operator === OPS.setGState ? argsArray[at][0] : []
    return state.flatMap(([key, value]) => (key === 'Font' ? value.slice(0, 1) : []))
  })
  const fonts = await fontsOf(page, names)
  const painter = new Painter({ matrix, box: [0, 0, width, height] }, (name) => fonts.get(name) ?? {}, isLayerOn)
  for (const [at, operator] of fnArray.entries()) painter.paint(operator, argsArray[at])
  const { glyphs, shapes, unmappedGlyphs } = painter
  markGlyphs(glyphs, shapes)
  const annotations: Annotation[] = await page.getAnnotations()
  const links = annotations.flatMap((annotation) => {
    const target = targetOf(annotation)
    return target ? [{ box: boxAt(matrix, annotation.rect), target }] : []
  })
  page.cleanup()
  return { words: layOut(glyphs, links), notes: annotations.map(noteOf), glyphs: glyphs.length, unmappedGlyphs }
}

async function readPdf(pdf: Pdf): Promise<string> {
  const info: Record<string, unknown> = { ...(await pdf.getMetadata()).info }
  // The pages of these only ask for another viewer.
  if (info.IsCollectionPresent || (info.IsXFAPresent && !info.IsAcroFormPresent))
    throw unreadable('This PDF is of another format inside: a portfolio, or an XFA form.')
  const layers = await pdf.getOptionalContentConfig()
  const texts: string[] = []
  const totals = { length: 0, words: 0, glyphs: 0, unmappedGlyphs: 0 }
  for (let number = 1; number <= pdf.numPages; number++) {
    const page = await readPage(await pdf.getPage(number), (layer) => layers.isVisible(layer))
    const text = linesOf([page.words || '[page without text]', ...page.notes])
    texts.push(text)
    totals.length += text.length
    totals.words += page.words.length
    totals.glyphs += page.glyphs
    totals.unmappedGlyphs += page.unmappedGlyphs
    checkLength(totals.length)
  }
  if (totals.words === 0) throw withoutText()
  if (totals.unmappedGlyphs > totals.glyphs * MAX_UNMAPPED_SHARE) throw unknownFont()
  return `${texts.join('\n\n')}\n`
}

export async function pdfText(bytes: Buffer): Promise<string> {
  // PDF.js would mend a file that was cut short, and could read an earlier version of it.
  const end = bytes.lastIndexOf('%%EOF')
  if (end < 0 || bytes.includes(' obj', end)) throw damaged()
  return withPdf(bytes, readPdf).catch((error) => {
    throw error?.name === 'PasswordException' ? encrypted() : error
  })
}
