// Follows a page's drawing operators. PDF.js's own text has no place for each character, so it can't tell which words
// a line strikes out or a box covers.
import { normalizeUnicode, OPS } from './engine.js'
import { type Box, boxAt, contains, IDENTITY, intersect, lengthOf, type Matrix, multiply, pointAt } from './geometry.js'
import { type Shape, shapesOf } from './shapes.js'

export interface Font {
  fontMatrix?: Matrix
  bbox?: Box
  vertical?: boolean
  isType3Font?: boolean
}

/** One character as it stands on the page, in points from the top left corner. */
export interface Glyph {
  text: string
  x: number
  y: number
  /** The direction of writing, of length 1. */
  dx: number
  dy: number
  width: number
  size: number
  /** Drawn without ink, as the text of a scan is. */
  isInkless: boolean
  marks: string[]
}

type Shown = number | { unicode: string; width: number; isSpace: boolean; originalCharCode: number } | null

const UNMAPPED = /^$|(?!\s)\p{Cc}|\ufffd/u
const FILLS = [OPS.fill, OPS.eoFill, OPS.fillStroke, OPS.eoFillStroke, OPS.closeFillStroke, OPS.closeEOFillStroke]

const initialState = (matrix: Matrix, clip: Box) => ({
  matrix,
  clip,
  fontName: '',
  fontSize: 0,
  charSpacing: 0,
  wordSpacing: 0,
  scale: 1,
  leading: 0,
  rise: 0,
  mode: 0,
  alpha: 1,
  isBlended: false,
  isMasked: false,
  isPatterned: false,
  /** Within a group that is itself seen through. */
  isInVeil: false,
})

export class Painter {
  readonly glyphs: Glyph[] = []
  readonly shapes: Shape[] = []
  unmappedGlyphs = 0
  #state: ReturnType<typeof initialState>
  readonly #saved: ReturnType<typeof initialState>[] = []
  /** For each marked section that is open, whether it is in a layer that is switched off. */
  readonly #sections: boolean[] = []
  #line = IDENTITY
  #text = IDENTITY
  #isClipping = false

  constructor(
    private readonly page: { matrix: Matrix; box: Box },
    private readonly fontOf: (name: string) => Font,
    private readonly isLayerOn: (layer: unknown) => boolean,
  ) {
    this.#state = initialState(page.matrix, page.box)
  }

  paint(operator: number, args: unknown): void {
    this.#operators[operator]?.(...((args ?? []) as never[]))
  }

  readonly #operators: Record<number, (...args: never[]) => unknown> = {
    [OPS.save]: () => this.#save(),
    [OPS.restore]: () => this.#restore(),
    [OPS.transform]: (...matrix: Matrix) => this.#transform(matrix),
    [OPS.paintFormXObjectBegin]: (matrix: Matrix | null, box: Box | null) => {
      this.#save()
      this.#transform(matrix ?? IDENTITY)
      if (box) this.#clip(box)
    },
    [OPS.paintFormXObjectEnd]: () => this.#restore(),
    [OPS.beginGroup]: () => {
      this.#save()
      this.#state.isInVeil = !this.#isOpaque
    },
    [OPS.endGroup]: () => this.#restore(),
    [OPS.beginAnnotation]: (_id: string, box: Box, transform: Matrix, matrix: Matrix) => {
      this.#state = initialState(this.page.matrix, this.page.box)
      this.#clip(box)
      this.#transform(multiply(transform, matrix))
    },
    [OPS.beginMarkedContent]: () => this.#sections.push(false),
    [OPS.beginMarkedContentProps]: (tag: unknown, layer: unknown) =>
      this.#sections.push(tag === 'OC' && !this.isLayerOn(layer)),
    [OPS.endMarkedContent]: () => this.#sections.pop(),
    [OPS.setGState]: (entries: [string, unknown][]) => {
      for (const [key, value] of entries) {
        if (key === 'Font') this.paint(OPS.setFont, value)
        if (key === 'ca') this.#state.alpha = Number(value)
        if (key === 'BM') this.#state.isBlended = value !== 'source-over'
        if (key === 'SMask') this.#state.isMasked = Boolean(value)
      }
    },
    [OPS.setFillRGBColor]: () => this.#set({ isPatterned: false }),
    [OPS.setFillColorN]: () => this.#set({ isPatterned: true }),
    [OPS.setFillTransparent]: () => this.#set({ isPatterned: true }),
    [OPS.clip]: () => (this.#isClipping = true),
    [OPS.eoClip]: () => (this.#isClipping = true),
    [OPS.constructPath]: (operator: number, [path]: [Float32Array | null], box: Box | null) => {
      if (path && operator !== OPS.endPath && !this.#sections.includes(true)) {
        const { matrix, clip } = this.#state
        const isOpaque = FILLS.includes(operator) && this.#isOpaque
        for (const shape of shapesOf(path, { matrix, clip, isOpaque }))
          this.shapes.push({ ...shape, glyphsBefore: this.glyphs.length })
      }
      if (this.#isClipping && box) this.#clip(box)
      this.#isClipping = false
    },
    [OPS.beginText]: () => this.#startLine(IDENTITY),
    [OPS.setTextMatrix]: (matrix: Matrix) => this.#startLine(matrix),
    [OPS.moveText]: (x: number, y: number) => this.#move(x, y),
    [OPS.setLeadingMoveText]: (x: number, y: number) => {
      this.#set({ leading: -y })
      this.#move(x, y)
    },
    [OPS.nextLine]: () => this.#move(0, -this.#state.leading),
    [OPS.setFont]: (fontName: string, fontSize: number) => this.#set({ fontName, fontSize }),
    [OPS.setLeading]: (leading: number) => this.#set({ leading }),
    [OPS.setCharSpacing]: (charSpacing: number) => this.#set({ charSpacing }),
    [OPS.setWordSpacing]: (wordSpacing: number) => this.#set({ wordSpacing }),
    [OPS.setHScale]: (percent: number) => this.#set({ scale: percent / 100 }),
    [OPS.setTextRise]: (rise: number) => this.#set({ rise }),
    [OPS.setTextRenderingMode]: (mode: number) => this.#set({ mode }),
    [OPS.showText]: (shown: Shown[]) => this.#show(shown),
  }

  get #isOpaque(): boolean {
    const { alpha, isBlended, isMasked, isPatterned, isInVeil } = this.#state
    return alpha === 1 && !isBlended && !isMasked && !isPatterned && !isInVeil
  }

  #set(change: Partial<ReturnType<typeof initialState>>): void {
    Object.assign(this.#state, change)
  }

  #save(): void {
    this.#saved.push({ ...this.#state })
  }

  #restore(): void {
    this.#state = this.#saved.pop() ?? this.#state
  }

  #transform(matrix: Matrix): void {
    this.#state.matrix = multiply(this.#state.matrix, matrix)
  }

  #clip(box: Box): void {
    this.#state.clip = intersect(this.#state.clip, boxAt(this.#state.matrix, box))
  }

  #startLine(matrix: Matrix): void {
    this.#line = this.#text = matrix
  }

  #move(x: number, y: number): void {
    this.#startLine(multiply(this.#line, [1, 0, 0, 1, x, y]))
  }

  /** ISO 32000, 9.4.4. */
  #show(shown: Shown[]): void {
    const { fontName, fontSize, charSpacing, wordSpacing, scale, rise, mode, alpha, clip } = this.#state
    const font = this.fontOf(fontName)
    const matrix = multiply(this.#state.matrix, this.#text)
    const [unitX, unitY] = font.vertical ? [0, -1] : [scale, 0]
    const [alongX, alongY] = [matrix[0] * unitX + matrix[2] * unitY, matrix[1] * unitX + matrix[3] * unitY]
    const stretch = (lengthOf(alongX, alongY) || 1) * (fontSize < 0 ? -1 : 1)
    const [dx, dy] = [alongX / stretch, alongY / stretch]
    const size = Math.abs(fontSize) * lengthOf(matrix[2], matrix[3]) * heightOf(font)
    const isInkless = mode % 4 === 3 || (mode % 4 === 0 && alpha === 0)
    const isOff = this.#sections.includes(true)
    let offset = 0
    for (const each of shown) {
      if (typeof each === 'number') offset -= ((font.vertical ? -each : each) * fontSize) / 1000
      if (typeof each === 'number' || !each) continue
      const advance = font.vertical ? fontSize : each.width * (font.fontMatrix?.[0] ?? 0.001) * fontSize
      const [x, y] = pointAt(matrix, offset * unitX, offset * unitY + rise)
      // Letters that are spaced out are still one word.
      const width = (advance + Math.min(charSpacing, fontSize / 4)) * stretch
      const glyph: Glyph = { text: this.#textOf(each), x, y, dx, dy, width, size, isInkless, marks: [] }
      if (isOff || !contains(clip, ...centreOf(glyph))) glyph.marks.push('hidden')
      this.glyphs.push(glyph)
      offset += advance + charSpacing + (each.isSpace ? wordSpacing : 0)
    }
    this.#text = multiply(this.#text, [1, 0, 0, 1, offset * unitX, offset * unitY])
  }

  #textOf({ unicode, originalCharCode }: { unicode: string; originalCharCode: number }): string {
    if (!UNMAPPED.test(unicode)) return unicode < '\x80' ? unicode : normalizeUnicode(unicode)
    this.unmappedGlyphs++
    return `[glyph ${originalCharCode}]`
  }
}

/** The middle of a small letter. */
export const centreOf = ({ x, y, dx, dy, width, size }: Glyph) =>
  [x + (dx * width) / 2 + dy * size * 0.3, y + (dy * width) / 2 - dx * size * 0.3] as const

/** A Type 3 font has units of its own, so its size alone does not tell how high it is. */
function heightOf({ isType3Font, bbox, fontMatrix }: Font): number {
  const height = isType3Font && bbox && fontMatrix ? Math.abs((bbox[3] - bbox[1]) * fontMatrix[3]) : 0
  return height > 3 || (height > 0 && height < 0.3) ? height : 1
}
