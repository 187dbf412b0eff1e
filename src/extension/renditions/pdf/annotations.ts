import { labelled, oneLine } from '../paragraph.js'
import type { Box } from './geometry.js'

/** The fields of PDF.js's annotations that are read here. */
export interface Annotation {
  subtype?: string
  rect: Box
  url?: string
  unsafeUrl?: string
  contentsObj?: { str: string }
  file?: { filename?: string }
  fieldName?: string
  fieldType?: string
  fieldValue?: string | string[] | null
  pushButton?: boolean
  password?: boolean
}

/** A note's icon is drawn by the viewer, and a popup repeats its parent. */
const labels = new Map([
  ['Text', 'comment'],
  ['FreeText', 'text box'],
])

export const targetOf = ({ subtype, unsafeUrl, url }: Annotation): string | undefined =>
  subtype === 'Link' ? (unsafeUrl ?? url) : undefined

/** What an annotation says. What it draws is on the page itself. */
export function noteOf(annotation: Annotation): string {
  const { subtype = 'annotation', contentsObj, file, fieldName = '', fieldValue, pushButton, password } = annotation
  if (subtype === 'Link' || subtype === 'Popup' || pushButton || password) return ''
  if (subtype === 'Widget') return labelled('field', `${fieldName} = ${[fieldValue ?? []].flat().join(', ')}`)
  const label = labels.get(subtype) ?? oneLine(subtype).toLowerCase()
  return labelled(label, `${file?.filename ?? ''} ${contentsObj?.str ?? ''}`) || `[${label}]`
}
