import { listPrefix, numeral } from './numerals.js'
import { byAttribute, chainOf, type Element } from './xml.js'

/** The marks that styles give, where `undefined` leaves it to the text around. */
export interface Look {
  struck?: boolean
  hidden?: boolean
  sup?: boolean
  sub?: boolean
}

/** The styles that one part of an OpenDocument file can use. */
export class OdtStyles {
  readonly outline: Element | undefined
  readonly #styles: Map<string, Element>
  readonly #lists: Map<string | undefined, Element>

  constructor(holders: Element[]) {
    const all = (name: string) => holders.flatMap((holder) => holder.children(name))
    this.#styles = new Map(all('style').map((style) => [`${style.attrs.family} ${style.attrs.name}`, style]))
    this.#lists = byAttribute('name', all('list-style'))
    this.outline = all('outline-style')[0]
  }

  chain(family: string, name: string | undefined): Element[] {
    const find = (name?: string) => this.#styles.get(`${family} ${name}`)
    return chainOf(find(name), ({ attrs }) => find(attrs['parent-style-name']))
  }

  list(name: string | undefined): Element | undefined {
    return name ? (this.#lists.get(name) ?? (name === this.outline?.attrs.name ? this.outline : undefined)) : undefined
  }

  lookOf(family: string, name: string | undefined, outer: Look): Look {
    const look = { ...outer }
    for (const style of this.chain(family, name).reverse()) {
      const {
        display,
        'text-line-through-style': line,
        'text-position': position,
      } = style.child('text-properties')?.attrs ?? {}
      if (line) look.struck = line !== 'none'
      if (display) look.hidden = display !== 'true'
      if (position) look.sup = position.startsWith('super') || Number.parseFloat(position) > 0
      if (position) look.sub = position.startsWith('sub') || Number.parseFloat(position) < 0
    }
    return look
  }
}

/** Counts the next item of a list at `level`, and returns what stands before it. */
export function countItem(style: Element | undefined, counts: number[], level: number, start?: string): string {
  const formatOf = (level: number) => style?.children().find(({ attrs }) => attrs.level === `${level + 1}`)
  const startOf = (level: number) => Number(formatOf(level)?.attrs['start-value'] ?? 1)
  for (let outer = 0; outer < level; outer++) counts[outer] ??= startOf(outer)
  counts[level] = start ? Number(start) : (counts[level] ?? startOf(level) - 1) + 1
  counts.length = level + 1
  const format = formatOf(level)
  if (!format || /bullet|image/.test(format.name)) {
    const bullet = format?.attrs['bullet-char'] ?? ''
    return listPrefix(level, /[☐☑☒✓✔✗✘]/.test(bullet) ? bullet : '-')
  }
  const { 'num-prefix': prefix = '', 'num-suffix': suffix = '', 'display-levels': shown = '1' } = format.attrs
  const numbers = counts.flatMap((count, at) => {
    const style = formatOf(at)?.attrs['num-format']
    return style && at > level - Number(shown) ? [numeral(count, style)] : []
  })
  const label = prefix + numbers.join('.') + suffix
  return label && listPrefix(level, label)
}
