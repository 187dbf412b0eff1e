/** A lone surrogate, which no decoded page holds. It tells a mark from the same characters typed into the page. */
const FLAG = '\udfff'

export const flagged = (mark: string): string => FLAG + mark + FLAG
export const withoutFlags = (text: string): string => text.replace(/\p{Surrogate}/gu, '')

const IMAGES_ALONE = /^(?:\udfff[^\udfff|[]*\udfff)?(?: ?\udfff\[image: [^\udfff]*\udfff)+$/u

/** An image counts where it stands among words or in a table's row, since there it often stands for a word. */
export const hasMarks = (flaggedText: string): boolean =>
  flaggedText.split('\n').some((line) => /\udfff\[/u.test(line) && !IMAGES_ALONE.test(line))

/** How the text at some place in a page is written. */
export interface Format {
  /** From the outermost to the innermost. */
  marks: readonly string[]
  indent: string
  isPreformatted: boolean
}

/** Writes a line for each block. A mark that spans blocks is repeated on each line, so that any line can be quoted. */
export class Lines {
  readonly #lines: string[] = []
  #line: { prefix: string; text: string; isPreformatted: boolean } | undefined
  #openMarks: readonly string[] = []
  #space = ''
  #itemPrefix: string | undefined
  #isBlockOver = false
  #isAtCellStart = false

  /** `text` has more than white space, or at least did before its character references were decoded. */
  write(text: string, format: Format): void {
    if (this.#isBlockOver) this.#endLine()
    this.#isAtCellStart = false
    this.#line ??= { prefix: this.#itemPrefix ?? format.indent, text: '', isPreformatted: false }
    this.#itemPrefix = undefined
    this.#line.isPreformatted ||= format.isPreformatted
    const words = text.trim()
    this.#space += text.slice(0, text.length - text.trimStart().length)
    if (!words) return
    const differsAt = this.#openMarks.findIndex((mark, index) => mark !== format.marks[index])
    const kept = differsAt < 0 ? this.#openMarks.length : differsAt
    const opening = format.marks.slice(kept).map((mark) => flagged(`[${mark}: `))
    this.#line.text += this.#closing(kept) + this.#space + opening.join('') + words
    this.#openMarks = format.marks
    this.#space = text.slice(text.trimEnd().length)
  }

  space(): void {
    if (this.#line && !this.#isBlockOver) this.#space += ' '
  }

  endBlock(): void {
    this.#isBlockOver = !this.#isAtCellStart
  }

  /** Puts a cell on the line of the one before it. */
  nextCell(format: Format, isRowEmpty: boolean): void {
    if (!isRowEmpty) this.#isBlockOver = false
    this.write(` ${flagged('|')} `, { ...format, isPreformatted: false })
    this.#isAtCellStart = true
  }

  startItem(indent: string, marker: string): void {
    this.#itemPrefix = (this.#itemPrefix ?? indent) + marker
  }

  endItem(): void {
    this.#itemPrefix = undefined
  }

  endRow(): void {
    this.#isAtCellStart = false
  }

  finish(): string {
    this.#endLine()
    return this.#lines.join('\n').trimEnd()
  }

  #closing(kept: number): string {
    return flagged(']').repeat(this.#openMarks.length - kept)
  }

  #endLine(): void {
    if (this.#line) {
      const { prefix, isPreformatted } = this.#line
      const text = this.#line.text + this.#closing(0)
      const tidy = isPreformatted ? withoutBlankStart(text) : text.replace(/\s{2,}/g, ' ').trim()
      if (tidy || !isPreformatted) this.#lines.push(tidy && prefix ? flagged(prefix) + tidy : tidy)
    }
    this.#line = undefined
    this.#openMarks = []
    this.#space = ''
    this.#isBlockOver = false
  }
}

/** Indentation means something only beside other lines. */
function withoutBlankStart(text: string): string {
  const words = text.trimStart()
  return words.includes('\n') ? text.slice(text.lastIndexOf('\n', text.length - words.length) + 1) : words
}
