import { labelled } from '../paragraph.js'
import { type Element, isOn, isTrue } from './xml.js'

/** Word fills these in anew whenever it lays out or saves a document. */
const volatile = /^\s*(PAGE|NUMPAGES|SECTIONPAGES|DATE|TIME|SAVEDATE|PRINTDATE)(\s|$)/i

interface Field {
  instruction: string
  hasResult: boolean
  /** Its result stays as it is, and so counts as text. */
  isFixed: boolean
}

const volatileName = (field?: Field) => (field && !field.isFixed ? volatile.exec(field.instruction)?.[1] : undefined)

/** The fields that are open at some place in a Word document. One may span paragraphs. */
export class Fields {
  readonly #open: Field[] = []

  /** Returns the text that a form field's state stands for. */
  begin(start: Element): string {
    this.#open.push({ instruction: start.attrs.instr ?? '', hasResult: false, isFixed: isTrue(start.attrs.fldLock) })
    const form = start.child('ffData')
    const [box, list] = [form?.child('checkBox'), form?.child('ddList')]
    if (box) return isOn(box.child('checked') ?? box.child('default')) ? '☒' : '☐'
    const chosen = list?.children('listEntry')[Number(list.value('result') ?? list.value('default') ?? 0)]
    return labelled('value', chosen?.attrs.val)
  }

  instruct(text: string): void {
    const field = this.#open.at(-1)
    if (field) field.instruction += text
  }

  /** Returns the text that stands in for the field's result. */
  end(): string {
    const name = volatileName(this.#open.pop())
    return name ? `[${name.toLowerCase()}]` : ''
  }

  separate(): void {
    const field = this.#open.at(-1)
    if (field) field.hasResult = true
  }

  /** A page number or a date that is never closed must not hide the rest of the document. */
  endParagraph(): void {
    for (const field of this.#open) field.isFixed = true
  }

  get hidesText(): boolean {
    return this.#open.some((field) => field.hasResult && volatileName(field))
  }

  get target(): string | undefined {
    const links = this.#open.map(({ instruction }) =>
      /^\s*HYPERLINK\s+(?!\\l)"?([^"]+)"?(?:.*\\l\s+"([^"]+))?/i.exec(instruction),
    )
    return links.findLast(Boolean)?.slice(1).filter(Boolean).join('#').trim()
  }
}
