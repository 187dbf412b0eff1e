// How every format writes its text. Stored hashes depend on each character of this.

/** Runs of white space become one space. */
export const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim()

/** `[label: text]`, or nothing for a text that is empty. */
export function labelled(label: string, text: string | undefined): string {
  const words = oneLine(text ?? '')
  return words && `[${label}: ${words}]`
}

export const linkNote = (words: string, target: string): string =>
  labelled('link', oneLine(words) && oneLine(words) !== target ? `${words} → ${target}` : target)

/** A row of a table, on one line. Paragraphs within a cell are set apart by tabs. */
export const rowOf = (cells: string[]): string =>
  `| ${cells.map((cell) => cell.replaceAll('|', '\\|').replaceAll('\n', '\t')).join(' | ')} |`

export const linesOf = (blocks: string[]): string => blocks.filter((block) => block.trim()).join('\n')

/** A mark is repeated on each line, so that any line can be quoted. */
export function marked(marks: readonly string[], text: string): string {
  if (marks.length === 0) return text
  const [opening, closing] = [marks.map((mark) => `[${mark}: `).join(''), ']'.repeat(marks.length)]
  return text.replace(/\S(?:[^\n]*\S)?/g, (words) => opening + words + closing)
}

/** Its text does not depend on where a program has split it into runs. */
export class Paragraph {
  readonly #runs: { marks: string[]; text: string }[] = []
  readonly #notes: (string | { target: string; words: string })[] = []
  readonly #blocks: string[] = []
  #lastTarget: string | undefined

  /** With a `target`, the text is a link's. */
  write(text: string, marks: readonly string[] = [], target?: string): void {
    if (!text) return
    const ordered = marks.length > 1 ? [...new Set(marks)].sort() : [...marks]
    const last = this.#runs.at(-1)
    if (last && last.marks.join() === ordered.join()) last.text += text
    else this.#runs.push({ marks: ordered, text })
    const link = this.#notes.at(-1)
    if (target && target === this.#lastTarget && typeof link === 'object') link.words += text
    else if (target) this.#notes.push({ target, words: text })
    this.#lastTarget = target
  }

  /** Notes end the paragraph's line: they belong to its passage, and its words can still be quoted as they stand. */
  note(text: string): void {
    if (text) this.#notes.push(text)
  }

  /** For what is anchored in the paragraph, and has lines of its own. */
  follow(block: string): void {
    this.#blocks.push(block)
  }

  /** `prefix` is a list's number or bullet. */
  text(prefix = ''): string {
    const words = this.#runs.map(({ marks, text }) => marked(marks, text)).join('')
    const notes = this.#notes.map((note) => (typeof note === 'string' ? note : linkNote(note.words, note.target)))
    return linesOf([[(prefix + words).trimEnd(), ...notes].filter(Boolean).join(' '), ...this.#blocks])
  }
}
