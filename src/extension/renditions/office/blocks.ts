import { linesOf } from '../paragraph.js'
import { checkLength } from '../task.js'
import type { Element } from './xml.js'

/** The children's texts as lines. It stops as soon as they are too long together. */
export function blocksOf(parent: Element, textOf: (child: Element) => string): string {
  let length = 0
  const blocks = parent.children().map((child) => {
    const text = textOf(child)
    length += text.length
    checkLength(length)
    return text
  })
  return linesOf(blocks)
}
