import type { Part } from './archive.js'
import { byAttribute, chainOf, type Element, isOn, isTrue } from './xml.js'

const toggles = { strike: 'struck', dstrike: 'struck', vanish: 'hidden' }
const scripts = new Map([
  ['superscript', 'sup'],
  ['subscript', 'sub'],
])

const nearest = (styles: Element[], ...path: string[]): Element | undefined =>
  styles.find((style) => style.child(...path))?.child(...path)

/** A Word document's styles, as far as they change what words mean. */
export class DocxStyles {
  readonly #byId: Map<string | undefined, Element>
  readonly #defaults: Element | undefined
  readonly #normal: Element | undefined

  constructor(document: Part) {
    const root = document.byType('styles')[0]?.root
    this.#byId = byAttribute('styleId', root?.children('style'))
    this.#defaults = root?.child('docDefaults', 'rPrDefault')
    this.#normal = root?.children('style').find(({ attrs }) => attrs.type === 'paragraph' && isTrue(attrs.default))
  }

  /** A style and those that it is based on. */
  chain(id: string | undefined): Element[] {
    const find = (id?: string) => (id === undefined ? undefined : this.#byId.get(id))
    return chainOf(find(id), (style) => find(style.value('basedOn')))
  }

  ofParagraph(paragraph: Element): Element[] {
    return this.chain(paragraph.value('pPr', 'pStyle') ?? this.#normal?.attrs.styleId)
  }

  /** `outer` holds the styles of the run's table and paragraph. */
  marksOf(run: Element, outer: Element[][]): string[] {
    const levels = [this.chain(run.value('rPr', 'rStyle')), ...outer]
    const marks = Object.entries(toggles).flatMap(([name, mark]) => {
      const own = run.child('rPr', name)
      // ECMA-376, 17.7.3: each kind of style that sets such a property turns it over.
      const turns = levels.filter((styles) => isOn(nearest(styles, 'rPr', name))).length
      const isInherited = (name === 'dstrike' ? turns > 0 : turns % 2 === 1) || isOn(this.#defaults?.child('rPr', name))
      return (own ? isOn(own) : isInherited) ? [mark] : []
    })
    const script = scripts.get(nearest([run, ...levels.flat()], 'rPr', 'vertAlign')?.attrs.val ?? '')
    return script ? [...marks, script] : marks
  }
}
