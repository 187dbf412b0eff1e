import type { HTMLElement } from 'node-html-parser'
import type { Styles } from './styles.js'

const ROMAN = { m: 1000, cm: 900, d: 500, cd: 400, c: 100, xc: 90, l: 50, xl: 40, x: 10, ix: 9, v: 5, iv: 4, i: 1 }
const MAX_ROMAN = 3999

const typeOfStyle: [RegExp, string][] = [
  [/lower-(alpha|latin)/, 'a'],
  [/upper-(alpha|latin)/, 'A'],
  [/lower-roman/, 'i'],
  [/upper-roman/, 'I'],
  [/decimal/, '1'],
]

const letters = (number: number): string =>
  number < 1 ? '' : letters(Math.floor((number - 1) / 26)) + String.fromCharCode(97 + ((number - 1) % 26))

function roman(number: number): string {
  const [digit, value] = Object.entries(ROMAN).find(([, value]) => value <= number) ?? []
  return value ? digit + roman(number - value) : ''
}

function format(number: number, type: string): string {
  if (type === '1' || number < 1 || number > MAX_ROMAN) return String(number)
  const label = type.toLowerCase() === 'a' ? letters(number) : roman(number)
  return type === type.toLowerCase() ? label : label.toUpperCase()
}

function integerIn(element: HTMLElement, attribute: string): number | undefined {
  const number = Number.parseInt(element.getAttribute(attribute) ?? '', 10)
  return Number.isNaN(number) ? undefined : number
}

/** The numbers that a browser puts before the items of ordered lists. */
export class ListNumbers {
  /** Whether some item's number is not its position, so that the words alone do not tell it. */
  isIrregular = false
  readonly #byList = new Map<HTMLElement, Map<HTMLElement, string>>()

  constructor(private readonly styles: Styles) {}

  of(item: HTMLElement, list: HTMLElement): string | undefined {
    const labels = this.#byList.get(list) ?? this.#number(list)
    this.#byList.set(list, labels)
    return labels.get(item)
  }

  #typeOf(element: HTMLElement): string | undefined {
    const style = this.styles.of(element).get('list-style') ?? ''
    return typeOfStyle.find(([name]) => name.test(style))?.[1] ?? /^[1aAiI]$/.exec(element.attrs.type ?? '')?.[0]
  }

  #number(list: HTMLElement): Map<HTMLElement, string> {
    const labels = new Map<HTMLElement, string>()
    const listType = this.#typeOf(list) ?? (list.localName === 'ol' ? '1' : undefined)
    if (!listType) return labels
    const items = itemsOf(list)
    const step = list.hasAttribute('reversed') ? -1 : 1
    let next = integerIn(list, 'start') ?? (step < 0 ? items.length : 1)
    for (const item of items) {
      const number = integerIn(item, 'value') ?? next
      labels.set(item, format(number, this.#typeOf(item) ?? listType))
      this.isIrregular ||= number !== labels.size
      next = number + step
    }
    return labels
  }
}

export const isList = ({ localName }: HTMLElement): boolean => ['ol', 'ul', 'menu'].includes(localName)

/** An item may be wrapped in another element, or lie in an earlier item that was never closed. */
function itemsOf(list: HTMLElement): HTMLElement[] {
  const items: HTMLElement[] = []
  const pending = list.children.reverse()
  for (let element = pending.pop(); element; element = pending.pop()) {
    if (element.localName === 'li') items.push(element)
    if (!isList(element)) for (const child of element.children.reverse()) pending.push(child)
  }
  return items
}
