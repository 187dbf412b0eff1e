export const NAME = String.raw`[\p{L}\p{M}\p{N}_-]{1,100}`

export type Slot = { kind: 'input' | 'step' | 'board'; name: string } | { kind: 'sources' }
export type Template = readonly (string | Slot)[]

const FORMS: [RegExp, 'input' | 'step' | 'board'][] = [
  [new RegExp(String.raw`^inputs\.(${NAME})$`, 'u'), 'input'],
  [new RegExp(String.raw`^steps\.(${NAME})\.output$`, 'u'), 'step'],
  [new RegExp(String.raw`^board\.(${NAME})$`, 'u'), 'board'],
]

const HELP =
  "Write {{inputs.NAME}}, {{steps.ID.output}}, {{board.KEY}} or {{sources}}, or {{'{{'}} for the braces themselves."

function partOf(inner: string): string | Slot | undefined {
  if (inner === 'sources') return { kind: 'sources' }
  if (inner === `'{{'` || inner === '"{{"') return '{{'
  for (const [form, kind] of FORMS) {
    const name = form.exec(inner)?.[1]
    if (name) return { kind, name }
  }
  return undefined
}

/** Each `{{…}}` in the text, in order. In `{{{x}}}` the outer braces are text. */
export const openings = (text: string): RegExpExecArray[] => [...text.matchAll(/\{\{(?!\{)(?:([^}\n]{0,200})\}\})?/g)]

/** `visit` gets each slot, or a mistake's message, with the number of its opening. It may replace the slot. */
export function parseTemplate(text: string, visit: (found: Slot | string, nth: number) => Slot | undefined): Template {
  const template: (string | Slot)[] = []
  let at = 0
  for (const [nth, { 0: whole, 1: inner, index }] of openings(text).entries()) {
    const part = inner === undefined ? undefined : partOf(inner.trim())
    const mistake = inner === undefined ? `{{ is never closed. ${HELP}` : `${whole} is not a template. ${HELP}`
    template.push(text.slice(at, index), typeof part === 'string' ? part : (visit(part ?? mistake, nth) ?? ''))
    at = index + whole.length
  }
  return [...template, text.slice(at)]
}
