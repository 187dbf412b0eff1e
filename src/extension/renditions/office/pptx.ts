import { labelled, linesOf, marked } from '../paragraph.js'
import { checkLength } from '../task.js'
import type { Part } from './archive.js'
import { shapesText } from './drawing.js'
import { Element, isTrue } from './xml.js'

const placeholderOf = (shape: Element) => shape.child('nvSpPr', 'nvPr', 'ph')?.attrs

const familyOf = (type = 'body'): string => ({ ctrTitle: 'title', subTitle: 'body', obj: 'body' })[type] ?? type

/** The list styles that a placeholder takes from its layout and its master. */
function inheritedStyles(shape: Element, layout: Part | undefined, master: Part | undefined): Element[] {
  const own = placeholderOf(shape)
  if (!own) return []
  const family = familyOf(own.type)
  const modelIn = (part: Part | undefined, index?: string) => {
    const models = part?.root.find('sp').filter(placeholderOf) ?? []
    return (
      models.find((model) => index && placeholderOf(model)?.idx === index) ??
      models.find((model) => familyOf(placeholderOf(model)?.type) === family)
    )
  }
  const styles = [modelIn(layout, own.idx), modelIn(master)].map((model) => model?.child('txBody', 'lstStyle'))
  return [...styles, master?.root.child('txStyles', `${family}Style`)].filter((style) => style !== undefined)
}

/** The text of the shapes of a slide-like part that pass `isShown`. */
function someShapesText(part: Part, isShown: (placeholder: Element['attrs'] | undefined) => boolean): string {
  const tree = new Element('spTree')
  for (const shape of part.root.child('cSld', 'spTree')?.children() ?? [])
    if (isShown(placeholderOf(shape))) tree.nodes.push(shape)
  return shapesText(tree, part)
}

function slideText(slide: Part, number: number): string {
  const [layout] = slide.byType('slideLayout')
  const [master] = layout?.byType('slideMaster') ?? []
  const showsParent = (part: Part | undefined) => isTrue(part?.root.attrs.showMasterSp ?? '1')
  // Of a layout and a master, a slide shows all but the placeholders.
  const backgrounds = showsParent(slide) ? [showsParent(layout) && master, layout] : []
  const notes = slide.byType('notesSlide').map((part) => {
    const isNote = (placeholder?: Element['attrs']) => familyOf(placeholder?.type) === 'body'
    return marked(['speaker notes'], someShapesText(part, isNote))
  })
  const comments = slide
    .byType('comments')
    .flatMap((part) =>
      part.root
        .children('cm')
        .map((comment) => labelled('comment', comment.child('text')?.text ?? shapesText(comment, part))),
    )
  const text = linesOf([
    shapesText(slide.root.child('cSld') ?? slide.root, slide, (shape) => inheritedStyles(shape, layout, master)),
    ...backgrounds.map((part) =>
      part
        ? marked(
            ['master'],
            someShapesText(part, (placeholder) => !placeholder),
          )
        : '',
    ),
    ...notes,
    ...comments,
  ])
  return linesOf([`[slide ${number}]`, marked(isTrue(slide.root.attrs.show ?? '1') ? [] : ['hidden'], text)])
}

/** In the order in which the slides are shown, which is not that of their parts' names. */
export function pptxText(presentation: Part): string {
  let text = ''
  for (const [index, { attrs }] of (presentation.root.child('sldIdLst')?.children('sldId') ?? []).entries()) {
    text += `${text && '\n\n'}${slideText(presentation.byId(attrs['r:id']), index + 1)}`
    checkLength(text.length)
  }
  return text
}
