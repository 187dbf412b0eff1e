// Puts a page's glyphs into lines, in the order in which they are drawn. Distances are in ems, unless they say otherwise.
import { Paragraph } from '../paragraph.js'
import { type Box, contains } from './geometry.js'
import { centreOf, type Glyph } from './painter.js'

const SPACE = 0.12
const COLUMN_GAP = 1.5
const LINE_GAP = 0.7
const PARAGRAPH_GAP = 1.9
/** A PDF has no cells. A tab for each such distance tells in which column a value stands. */
const TAB_POINTS = 18
const MAX_TABS = 200

// By block, since Unicode's properties differ between versions of Node. Arabic digits run from left to right.
const RIGHT_TO_LEFT = /[\u0590-\u065f\u066d-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/
const LEFT_TO_RIGHT = /[0-9A-Za-z\u00c0-\u058f\u0660-\u066c\u06f0-\u06f9\u0900-\u1fff\u3040-\ud7ff]/

export interface Link {
  box: Box
  target: string
}

interface Piece {
  text: string
  marks: string[]
  target?: string | undefined
}

const along = (from: Glyph, to: Glyph): number => (to.x - from.x) * from.dx + (to.y - from.y) * from.dy
const below = (from: Glyph, to: Glyph): number => (to.y - from.y) * from.dx - (to.x - from.x) * from.dy
const tabs = (points: number): string => '\t'.repeat(Math.max(0, Math.min(MAX_TABS, Math.round(points / TAB_POINTS))))

function continues(line: Glyph[], glyph: Glyph): boolean {
  const [first = glyph, last = glyph] = [line[0], line.at(-1)]
  const size = Math.max(last.size, glyph.size)
  if (last.dx * glyph.dx + last.dy * glyph.dy < 0.95 || Math.abs(below(last, glyph)) > LINE_GAP * size) return false
  return along(last, glyph) > -size || RIGHT_TO_LEFT.test(first.text + last.text + glyph.text)
}

function linesIn(glyphs: Glyph[]): Glyph[][] {
  const lines: Glyph[][] = []
  for (const glyph of glyphs) {
    const line = lines.at(-1)
    if (line && continues(line, glyph)) line.push(glyph)
    else lines.push([glyph])
  }
  return lines
}

/** 10² must not read as 102. */
function scriptOf(glyph: Glyph, base: Glyph): string[] {
  const shift = below(base, glyph) / base.size
  if (glyph.size > base.size * 0.9 || Math.abs(shift) < 0.07) return []
  return [shift < 0 ? 'sup' : 'sub']
}

function piecesOf(line: Glyph[], links: Link[]): Piece[] {
  const pieces: Piece[] = []
  let last: Glyph | undefined
  let base: Glyph | undefined
  let hasSpace = false
  for (const glyph of line) {
    hasSpace ||= !glyph.text.trim()
    if (!glyph.text.trim()) continue
    const gap = last ? along(last, glyph) - last.width : 0
    const isColumn = gap > COLUMN_GAP * glyph.size
    const script = base && !isColumn ? scriptOf(glyph, base) : []
    if (script.length === 0) base = glyph
    const marks = [...glyph.marks, ...script]
    const target = links.find(({ box }) => contains(box, ...centreOf(glyph)))?.target
    const before = pieces.at(-1)
    // A space is marked as the words around it are.
    if (before && (hasSpace || gap > SPACE * Math.max(glyph.size, last?.size ?? 0)))
      pieces.push({
        text: isColumn ? tabs(Math.max(gap, TAB_POINTS)) : ' ',
        marks: marks.filter((mark) => before.marks.includes(mark)),
        target: before.target === target ? target : undefined,
      })
    pieces.push({ text: glyph.text, marks, target })
    last = glyph
    hasSpace = false
  }
  return pieces
}

/** Reverses each run that starts and ends with a piece of one direction, and holds none of the other. */
function reverseRuns(pieces: Piece[], own: RegExp, other: RegExp): Piece[] {
  const directions = pieces.map(({ text }) => (own.test(text) ? 'a' : other.test(text) ? 'b' : ' ')).join('')
  const result = [...pieces]
  for (const { index, 0: run } of directions.matchAll(/a(?: *a)+/g))
    for (let at = 0; at < run.length; at++) result[index + at] = pieces[index + run.length - 1 - at] as Piece
  return result
}

/** Hebrew and Arabic are drawn as they look, and written as they are read. */
function inReadingOrder(line: Glyph[], links: Link[]): Piece[] {
  const count = (direction: RegExp) => line.filter(({ text }) => direction.test(text)).length
  const [first] = line
  if (!first || count(RIGHT_TO_LEFT) === 0) return piecesOf(line, links)
  const pieces = piecesOf(
    line.toSorted((a, b) => along(first, a) - along(first, b)),
    links,
  )
  return count(RIGHT_TO_LEFT) > count(LEFT_TO_RIGHT)
    ? reverseRuns(pieces.reverse(), LEFT_TO_RIGHT, RIGHT_TO_LEFT)
    : reverseRuns(pieces, RIGHT_TO_LEFT, LEFT_TO_RIGHT)
}

export function layOut(glyphs: Glyph[], links: Link[]): string {
  const lines = linesIn(glyphs).flatMap((line) => {
    const first = line.find(({ text }) => text.trim())
    return first ? [{ line, first, start: first.x * first.dx + first.y * first.dy }] : []
  })
  const margin = lines.reduce((least, { first, start }) => (first.dx > 0.95 ? Math.min(least, start) : least), Infinity)
  const texts = lines.map(({ line, first, start }, index) => {
    const paragraph = new Paragraph()
    for (const { text, marks, target } of inReadingOrder(line, links)) paragraph.write(text, marks, target)
    const before = lines[index - 1]?.first
    const isApart = before && Math.abs(below(before, first)) > PARAGRAPH_GAP * Math.min(before.size, first.size)
    return (isApart ? '\n' : '') + paragraph.text(first.dx > 0.95 ? tabs(start - margin) : '')
  })
  return texts.join('\n')
}
