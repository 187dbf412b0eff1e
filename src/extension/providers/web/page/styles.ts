import type { HTMLElement } from 'node-html-parser'
import { type Declaration, holdsOnWideScreen, parseDeclarations, parseRules, type Rule, unescapeCss } from './css.js'

/** The value of each property that is set on an element itself. */
export type Style = ReadonlyMap<string, string>

/** What is taken from a page's style sheets: each property, with the values that can change a meaning. */
const notableValues = new Map([
  ['display', /^none$/],
  ['visibility', /^(hidden|collapse)$/],
  ['text-decoration', /line-through/],
  ['vertical-align', /^(super|sub)$/],
  ['list-style', /decimal|alpha|latin|roman/],
])

/** Linked style sheets are not fetched. These class names mean the same in the common CSS frameworks. */
const CONVENTIONAL_CLASSES = `
  .hidden, .d-none, .is-hidden { display: none }
  .hidden:is([class*=":block"], [class*=":flex"], [class*=":grid"], [class*=":inline"], [class*=":table"]),
  .d-none:is([class*="d-sm-"], [class*="d-md-"], [class*="d-lg-"], [class*="d-xl-"]) { display: revert }
  .invisible { visibility: hidden }
  .line-through, .text-decoration-line-through, .strike, .strikethrough { text-decoration: line-through }`

const NO_STYLE: Style = new Map()

interface RankedRule extends Rule {
  specificity: number
  order: number
  isNotable: boolean
}

const withoutArguments = (selector: string): string =>
  selector.replace(/\((?:[^()]|\([^()]*\))*\)|(?<=(?<!\\)\[)[^[\]]*/g, '')

function specificityOf(selector: string): number {
  const count = (pattern: RegExp) => withoutArguments(selector).match(pattern)?.length ?? 0
  return count(/#/g) * 1e6 + count(/(?<!\\)[.[:](?!where)/g) * 1e3 + count(/(^|[\s>+~])[a-z]/gi)
}

const namesOf = ({ id, classList }: HTMLElement): string[] => [`#${id}`, ...classList.value.map((name) => `.${name}`)]

const namesIn = (selector: string): string[] =>
  (withoutArguments(selector).match(/[.#](?:\\.|[^\s>+~.#:[\\])+/g) ?? []).map(unescapeCss)

/** A class, id or tag that an element must have to match, so that it is tried against few rules. */
function keyOf(selector: string): string {
  const subject =
    withoutArguments(selector)
      .split(/[\s>+~]/)
      .at(-1) ?? ''
  return namesIn(subject)[0] ?? /^[\w-]+/.exec(subject)?.[0].toLowerCase() ?? '*'
}

function matches(element: HTMLElement, { selector }: Rule): boolean {
  try {
    return element.matches(selector)
  } catch {
    // It names a pseudo-element, or a state such as `:focus`.
    return false
  }
}

function cascade(declarations: Declaration[]): Style {
  const ordered = declarations.toSorted((a, b) => Number(a.isImportant) - Number(b.isImportant))
  return new Map(ordered.map(({ property, value }) => [property, value]))
}

/** The styles that a page states itself: in `style` attributes and `<style>` elements. */
export class Styles {
  readonly #rules = new Map<string, RankedRule[]>()
  /** Each class and id in the page, as a selector. */
  readonly #names = new Set<string>()
  #count = 0

  constructor(page: HTMLElement, html: string) {
    const elements = page.getElementsByTagName('*')
    for (const element of elements) for (const name of namesOf(element)) this.#names.add(name)
    this.#add(CONVENTIONAL_CLASSES)
    for (const sheet of elements.filter(({ localName }) => localName === 'style')) {
      // The parser is told to drop a sheet's text, so it is cut from the source.
      const source = html.slice(...sheet.range)
      if (holdsOnWideScreen(sheet.getAttribute('media') ?? '')) this.#add(source.slice(source.indexOf('>') + 1))
    }
  }

  of(element: HTMLElement): Style {
    const inline = element.getAttribute('style')
    const declarations = this.#fromSheets(element).concat(inline ? parseDeclarations(inline) : [])
    return declarations.length > 0 ? cascade(declarations) : NO_STYLE
  }

  #fromSheets(element: HTMLElement): Declaration[] {
    const { localName } = element
    // Many pages hide all of themselves until their scripts have loaded.
    if (this.#count === 0 || localName === 'html' || localName === 'body') return []
    const keys = ['*', localName, ...namesOf(element)]
    const candidates = keys.flatMap((key) => this.#rules.get(key) ?? [])
    if (!candidates.some((rule) => rule.isNotable && matches(element, rule))) return []
    return candidates
      .filter((rule) => matches(element, rule))
      .sort((a, b) => a.specificity - b.specificity || a.order - b.order)
      .flatMap(({ declarations }) => declarations)
  }

  #add(sheet: string): void {
    for (const { selector, declarations: all } of parseRules(sheet)) {
      const declarations = all.filter(({ property }) => notableValues.has(property))
      if (declarations.length === 0 || /::|:(before|after|hover|focus)/.test(selector)) continue
      // Most rules of a site's sheet are for other pages, and matching is slow.
      if (!namesIn(selector).every((name) => this.#names.has(name))) continue
      const isNotable = declarations.some(({ property, value }) => notableValues.get(property)?.test(value))
      const key = keyOf(selector)
      const rules = this.#rules.get(key) ?? []
      rules.push({ selector, declarations, isNotable, specificity: specificityOf(selector), order: this.#count++ })
      this.#rules.set(key, rules)
    }
  }
}
