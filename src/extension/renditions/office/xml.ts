import { SaxesParser } from 'saxes'
import { markedEncoding } from '../formats.js'
import { damaged, unreadable } from '../task.js'
import { decodeText } from '../text.js'

/** Far below what would overflow the stack, whose size differs between machines. */
const MAX_DEPTH = 200
/** Thousands of pages. It refuses a flood of tags long before the bound on memory would. */
const MAX_ELEMENTS = 2_000_000

/** Names have no prefix, so that the strict and the transitional namespaces of Office read alike. */
export class Element {
  readonly nodes: (Element | string)[] = []

  constructor(
    readonly name: string,
    /** A reference to a relationship keeps the prefix `r:`. */
    readonly attrs: Record<string, string | undefined> = {},
  ) {}

  children(name?: string): Element[] {
    return this.nodes.filter((node): node is Element => typeof node !== 'string' && (!name || node.name === name))
  }

  /** The first element at this path below. */
  child(...[name, ...rest]: string[]): Element | undefined {
    const found = this.nodes.find((node): node is Element => typeof node !== 'string' && node.name === name)
    return rest.length > 0 ? found?.child(...rest) : found
  }

  /** The `val` of the element at this path. */
  value(...path: string[]): string | undefined {
    return this.child(...path)?.attrs.val
  }

  /** The outermost elements of these names, at any depth. */
  find(...names: string[]): Element[] {
    return this.children().flatMap((child) => (names.includes(child.name) ? [child] : child.find(...names)))
  }

  get text(): string {
    return this.nodes.map((node) => (typeof node === 'string' ? node : node.text)).join('')
  }
}

export const isTrue = (value: string | undefined): boolean => value === '1' || value === 'true' || value === 'on'

/** An element such as `<strike/>` is on unless its `val` says otherwise. */
export const isOn = (flag: Element | undefined): boolean => !!flag && isTrue(flag.attrs.val ?? '1')

export const byAttribute = (name: string, elements: Element[] = []) =>
  new Map(elements.map((element) => [element.attrs[name], element]))

/** An element, and those that it inherits from, nearest first. */
export function chainOf(first: Element | undefined, parentOf: (element: Element) => Element | undefined): Element[] {
  const chain: Element[] = []
  for (let next = first; next && !chain.includes(next); next = parentOf(next)) chain.push(next)
  return chain
}

/** Office stores new features twice, once for older readers. Only one of the two is read. */
function chosen(alternatives: Element): (Element | string)[] {
  const branches = alternatives.children()
  return (branches.find((branch) => branch.find('t', 'textpath').length > 0) ?? branches[0])?.nodes ?? []
}

/** `take` gets each element as it ends. If it returns true, that element is not kept, which saves memory. */
export function parseXml(bytes: Buffer, take?: (element: Element) => boolean): Element {
  const parser = new SaxesParser({ xmlns: true, position: false })
  const open = [new Element('')]
  let kept = 0
  const keptBefore: number[] = []
  parser.on('opentag', ({ local, attributes }) => {
    const attrs: Record<string, string> = {}
    for (const { uri, local, value, prefix } of Object.values(attributes))
      if (prefix !== 'xmlns') attrs[uri.endsWith('/relationships') ? `r:${local}` : local] ??= value
    if (open.push(new Element(local, attrs)) > MAX_DEPTH) throw damaged()
    keptBefore.push(kept++)
    if (kept > MAX_ELEMENTS) throw unreadable('This document unpacks to more than the limit of 2,000,000 elements.')
  })
  parser.on('closetag', () => {
    const [element, parent] = [open.pop(), open.at(-1)]
    const before = keptBefore.pop() ?? 0
    if (!element || take?.(element)) {
      kept = before
      return
    }
    for (const node of element.name === 'AlternateContent' ? chosen(element) : [element]) parent?.nodes.push(node)
  })
  for (const event of ['text', 'cdata'] as const) parser.on(event, (text) => void open.at(-1)?.nodes.push(text))
  parser.write(decodeText(bytes, markedEncoding(bytes.toString('latin1', 0, 4)) ?? 'utf-8')).close()
  const [root] = open[0]?.children() ?? []
  if (!root) throw damaged()
  return root
}
