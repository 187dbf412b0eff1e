import { type Box, contains } from './geometry.js'
import { centreOf, type Glyph } from './painter.js'
import type { Shape } from './shapes.js'

const BAND_POINTS = 16
const MAX_BAND = 1000

const bandOf = (y: number): number => Math.max(0, Math.min(MAX_BAND, Math.floor(y / BAND_POINTS)))

/** Whether a line runs along a glyph and through its middle: neither under it, nor across it. */
function strikes([left, top, right, bottom]: Box, glyph: Glyph): boolean {
  const reach = glyph.size * 0.2
  const [x, y] = centreOf(glyph)
  if (Math.abs(glyph.dx) >= Math.abs(glyph.dy))
    return right - left > bottom - top && x >= left && x <= right && Math.abs(y - (top + bottom) / 2) <= reach
  return bottom - top > right - left && y >= top && y <= bottom && Math.abs(x - (left + right) / 2) <= reach
}

/** Marks the glyphs that are struck out, covered, or drawn without ink. */
export function markGlyphs(glyphs: Glyph[], shapes: Shape[]): void {
  const bands: Shape[][] = []
  for (const shape of shapes)
    for (let band = bandOf(shape.box[1] - BAND_POINTS); band <= bandOf(shape.box[3] + BAND_POINTS); band++) {
      bands[band] ??= []
      bands[band]?.push(shape)
    }
  // Where most of a page's text has no ink, it is what OCR has read from the picture under it.
  const isScan = glyphs.filter(({ isInkless }) => isInkless).length > glyphs.length / 2
  for (const [index, glyph] of glyphs.entries()) {
    const [x, y] = centreOf(glyph)
    if (glyph.isInkless && !isScan) glyph.marks.push('hidden')
    for (const { kind, box, glyphsBefore } of bands[bandOf(y)] ?? []) {
      if (kind === 'line' && strikes(box, glyph)) glyph.marks.push('struck')
      if (kind === 'box' && index < glyphsBefore && contains(box, x, y)) glyph.marks.push('covered')
    }
  }
}
