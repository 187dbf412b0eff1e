import type { HTMLElement } from 'node-html-parser'
import type { Style } from './styles.js'

const tagMarks = new Map([
  ['del', 'struck'],
  ['s', 'struck'],
  ['strike', 'struck'],
  ['template', 'hidden'],
  ['sup', 'sup'],
  ['sub', 'sub'],
  ...['msup', 'msub', 'msubsup', 'mfrac', 'msqrt', 'mroot'].map((name) => [name, name] as const),
])

/** Ordinals and trade marks read the same raised or not, and a heading's permalink the same hidden or not. */
const needsNoMark = new Map([
  ['sup', /^(st|nd|rd|th|[®™©])$/],
  ['hidden', /^[¶#]$/],
])
const ZERO = /^(0+\.?0*|\.0+)([a-z]*|%)$/
const FAR_OFF = /^-\d{3,}/

/** A descendant can undo these by setting the same property. */
const inheritedHiding = new Map([
  ['visibility', /^(hidden|collapse)$/],
  ['font-size', ZERO],
  ['color', /^transparent$/],
])

const has = (style: Style, pattern: RegExp, ...properties: string[]): boolean =>
  style.size > 0 && properties.some((property) => pattern.test(style.get(property) ?? ''))

function isHidden(element: HTMLElement, style: Style): boolean {
  // React streams the late parts of a page in hidden elements with such ids, and then moves them into view.
  if (element.hasAttribute('hidden')) return !/^S:[\da-f]+$/.test(element.id)
  if (element.localName === 'dialog' && !element.hasAttribute('open')) return true
  return (
    has(style, /^none$/, 'display') ||
    has(style, /^hidden$/, 'content-visibility') ||
    has(style, ZERO, 'opacity') ||
    (has(style, /absolute|fixed/, 'position') && has(style, FAR_OFF, 'left', 'top')) ||
    has(style, FAR_OFF, 'text-indent') ||
    (has(style, /hidden|clip/, 'overflow') && has(style, ZERO, 'height', 'max-height', 'width', 'max-width'))
  )
}

/** The properties that hide the text in an element, given those that hide its parent's. */
export function hidingProperties(style: Style, inherited: readonly string[]): readonly string[] {
  if (style.size === 0) return inherited
  return [...inheritedHiding].flatMap(([property, hides]) => {
    const value = style.get(property) ?? 'inherit'
    return (value === 'inherit' ? inherited.includes(property) : hides.test(value)) ? [property] : []
  })
}

/** What an element does to the meaning of all the text in it. */
export function marksOf(element: HTMLElement, style: Style): string[] {
  const name = element.localName
  const marks = new Set([
    isHidden(element, style) && 'hidden',
    tagMarks.get(name),
    (has(style, /line-through/, 'text-decoration') || element.getAttribute('role') === 'deletion') && 'struck',
    has(style, /^super$/, 'vertical-align') && 'sup',
    has(style, /^sub$/, 'vertical-align') && 'sub',
    name === 'option' && element.hasAttribute('selected') && 'selected',
    name === 'bdo' && element.getAttribute('dir')?.toLowerCase() === 'rtl' && 'reversed',
  ])
  const isNeeded = (mark: string) => element.children.length > 0 || !needsNoMark.get(mark)?.test(element.text.trim())
  return [...marks].filter((mark) => typeof mark === 'string').filter(isNeeded)
}

/** These hold tokens, secrets or a button's label, and no data that the page shows. */
const INPUTS_WITHOUT_DATA = ['hidden', 'password', 'file', 'submit', 'reset', 'button', 'image']

function labelled(label: string, text = ''): string | undefined {
  const words = text.replace(/\s+/g, ' ').trim()
  return words ? `[${label}: ${words}]` : undefined
}

/** What an element shows that is in its attributes and not in its text. */
export function stateOf(element: HTMLElement, isInHidden: boolean): string | undefined {
  const { localName: name, attrs } = element
  const type = name === 'input' ? (attrs.type ?? 'text').toLowerCase() : undefined
  if (type === 'checkbox' || type === 'radio') return 'checked' in attrs ? '[checked]' : undefined
  if (attrs['aria-checked'] === 'true') return '[checked]'
  if (name === 'img' || type === 'image') return labelled('image', attrs.alt || attrs['aria-label'])
  if (name === 'svg' || attrs.role === 'img') return labelled('image', attrs['aria-label'])
  if (name === 'progress' || name === 'meter')
    return labelled('value', attrs.value && attrs.max ? `${attrs.value} of ${attrs.max}` : attrs.value)
  // A field that is out of sight is a token or a trap for bots, like one of type `hidden`.
  return type && !INPUTS_WITHOUT_DATA.includes(type) && !isInHidden ? labelled('value', attrs.value) : undefined
}
