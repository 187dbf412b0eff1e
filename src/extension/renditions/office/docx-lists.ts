import type { Part } from './archive.js'
import type { DocxStyles } from './docx-styles.js'
import { levelOf, listPrefix, numeral } from './numerals.js'
import { byAttribute, type Element, isOn } from './xml.js'

const numeralStyles = new Map([
  ['lowerLetter', 'a'],
  ['upperLetter', 'A'],
  ['lowerRoman', 'i'],
  ['upperRoman', 'I'],
])

/** Word stores no numbers of list items and headings: it counts them as it shows them. */
export class DocxLists {
  readonly #lists: Map<string | undefined, Element>
  readonly #definitions: Map<string | undefined, Element>
  /** Lists of one definition share their count. */
  readonly #counts = new Map<Element, (number | undefined)[]>()
  readonly #begun = new Set<Element>()

  constructor(
    document: Part,
    private readonly styles: DocxStyles,
  ) {
    const root = document.byType('numbering')[0]?.root
    this.#lists = byAttribute('numId', root?.children('num'))
    this.#definitions = byAttribute('abstractNumId', root?.children('abstractNum'))
  }

  /** Call it once for each paragraph, in their order. */
  prefixOf(paragraph: Element): string {
    const holders = [paragraph, ...this.styles.ofParagraph(paragraph)]
    const setting = (name: string) => holders.map((each) => each.value('pPr', 'numPr', name)).find(Boolean)
    const list = this.#lists.get(setting('numId') ?? '')
    const definition = list && this.#definitionOf(list)
    if (!list || !definition) return ''
    const atLevel = (parent: Element, name: string, level: number) =>
      parent.children(name).find(({ attrs }) => attrs.ilvl === `${level}`)
    const formatOf = (level: number) =>
      atLevel(list, 'lvlOverride', level)?.child('lvl') ?? atLevel(definition, 'lvl', level)
    const startOf = (level: number) =>
      Number(atLevel(list, 'lvlOverride', level)?.value('startOverride') ?? formatOf(level)?.value('start') ?? 0)

    const styleId = paragraph.value('pPr', 'pStyle')
    const linked = definition.children('lvl').find((format) => styleId && format.value('pStyle') === styleId)
    const level = levelOf(paragraph.value('pPr', 'numPr', 'ilvl') ?? linked?.attrs.ilvl ?? setting('ilvl'))
    const counts = this.#counts.get(definition) ?? []
    this.#counts.set(definition, counts)
    const override = atLevel(list, 'lvlOverride', level)
    if (override?.child('startOverride') && !this.#begun.has(override)) counts[level] = undefined
    if (override) this.#begun.add(override)
    for (let outer = 0; outer < level; outer++) counts[outer] ??= startOf(outer)
    counts[level] = (counts[level] ?? startOf(level) - 1) + 1
    for (let inner = level + 1; inner < counts.length; inner++)
      if (level < Number(formatOf(inner)?.value('lvlRestart') ?? inner)) counts[inner] = undefined

    const format = formatOf(level)
    const pattern = format?.value('lvlText') ?? ''
    if (format?.value('numFmt') === 'bullet') return listPrefix(level, /[☐☑☒✓✔✗✘]/.test(pattern) ? pattern : '-')
    const label = pattern.replace(/%([1-9])/g, (_, digit) => {
      const name = formatOf(digit - 1)?.value('numFmt') ?? ''
      const style = isOn(format?.child('isLgl')) ? undefined : numeralStyles.get(name)
      return name === 'none' ? '' : numeral(counts[digit - 1] ?? startOf(digit - 1), style)
    })
    return listPrefix(level, label)
  }

  #definitionOf(list: Element): Element | undefined {
    const definitionOf = (list?: Element) => this.#definitions.get(list?.value('abstractNumId') ?? '')
    const own = definitionOf(list)
    const [style] = this.styles.chain(own?.value('numStyleLink'))
    return definitionOf(this.#lists.get(style?.value('pPr', 'numPr', 'numId') ?? '')) ?? own
  }
}
