import { labelled } from '../paragraph.js'
import { type Element, isOn } from './xml.js'

/** Word fills these in anew whenever it lays out or saves a document. */
const volatile = /^\s*(PAGE|NUMPAGES|SECTIONPAGES|DATE|TIME|SAVEDATE|PRINTDATE)(\s|$)/i

/** The fields that are open at some place in a Word document. One may span paragraphs. */
export class Fields {
  readonly #open: { instruction: string; hasResult: boolean }[] = []

  /** Returns the text that a form field's state stands for. */
  begin(form?: Element): string {
    this.#open.push({ instruction: '', hasResult: false })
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
    const name = volatile.exec(this.#open.pop()?.instruction ?? '')?.[1]
    return name ? `[${name.toLowerCase()}]` : ''
  }

  separate(): void {
    const field = this.#open.at(-1)
    if (field) field.hasResult = true
  }

  get hidesText(): boolean {
    return this.#open.some(({ instruction, hasResult }) => hasResult && volatile.test(instruction))
  }

  get target(): string | undefined {
    const links = this.#open.map(({ instruction }) =>
      /^\s*HYPERLINK\s+(?!\\l)"?([^"]+)"?(?:.*\\l\s+"([^"]+))?/i.exec(instruction),
    )
    return links.findLast(Boolean)?.slice(1).filter(Boolean).join('#').trim()
  }
}
