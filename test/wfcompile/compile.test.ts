import { expect, test } from 'vitest'
import { compile } from '#built/wfcompile/compile.js'
import { judgePasses } from '#built/wfcompile/perform.js'

const plan = (text: string | Buffer, inputs = {}) =>
  compile(Buffer.from(text), 'f.yaml', new Map(Object.entries(inputs)))
const flow = (...steps: string[]) => `steps:\n${steps.map((step) => `  - { ${step} }\n`).join('')}`
const A = 'id: a, kind: prompt, prompt: hi'

test('a step uses what it needs and what its templates name, in any order of the file', () => {
  const { steps } = plan(
    flow(
      'id: t, kind: tool, needs: [c, c], command: [echo, "{{ steps.a.output }}"], stdin: "{{board.key}}"',
      A,
      'id: b, kind: prompt, prompt: hi, saveAs: key',
      'id: c, kind: approval',
    ),
  )
  expect(steps[0].uses).toEqual(['c', 'a', 'b'])
})

test.each([
  [flow('id: a, kind: prompt, prompt: "x {{steps.b.output}}"'), '2:39: No step has the id "b". There are: a.'],
  [flow(A, 'id: b, kind: approval, needs: [a, c]'), '3:41: No step has the id "c"'],
  [flow('id: a, kind: approval, needs: [constructor]'), 'No step has the id "constructor"'],
  [flow('id: a, kind: approval, show: "{{board.draft}}"'), '2:37: No step has "saveAs: draft"'],
  [flow('id: a, kind: approval, show: "{{inputs.toString}}"'), '2:37: The input "toString" is missing'],
  [flow('id: a, kind: approval, show: "{{steps.a}}"'), '2:37: {{steps.a}} is not a template'],
  [flow('id: a, kind: approval, show: "{{inputs.q"'), '2:37: {{ is never closed'],
  [flow('id: a, kind: prompt, prompt: "{{sources}}"'), 'which has no sources'],
  [flow(A, 'id: b, kind: tool, command: ["{{steps.a.output}}"]'), '3:37: Only {{inputs.NAME}}'],
  [flow(A, A), '3:7: Two steps have "id: a"'],
  [flow(`${A}, saveAs: k`, 'id: b, kind: approval, saveAs: k'), 'Two steps have "saveAs: k"'],
  [flow(`${A}, needs: [a]`), '2:5: These steps wait for each other in a cycle: a -> a.'],
  [flow(`${A}, needs: [b]`, 'id: b, kind: approval, show: "{{steps.a.output}}"'), 'cycle: a -> b -> a'],
  [flow(`${A}, need: [b]`), '2:40: steps[0].need is not a known field'],
  [flow('id: a, kind: promt'), '2:14: steps[0].kind must be prompt, judge, approval or tool'],
  [flow('id: a, kind: prompt'), '2:5: steps[0].prompt is required'],
  [flow('id: a, kind: tool, command: tee out.txt'), 'steps[0].command must be a list'],
  [flow('id: a, kind: tool, command: [x], stdin: '), 'steps[0].stdin has no value'],
  [flow('id: a, kind: tool, command: []'), 'must start with a program'],
  [flow('id: a, kind: tool, command: [x], repeatable: no'), 'must be true or false'],
  ['steps:\n  - id: a\n    kind: prompt\n    prompt: {{inputs.q}}\n', /^f.yaml:4:\d+: .*quotes/],
  ['steps:\n  - id: a\n    kind: prompt\n    prompt: |\n      {{sources}\n      and {{nope}}\n', '6:11: {{nope}}'],
  ['steps: [\n', /^f.yaml:\d:\d: The file is not valid YAML/],
  ['', '1:1: steps is required'],
  ['- a', 'The file must be a mapping'],
])('%j is refused with %s', (text, message) => expect(() => plan(text)).toThrow(message))

test('all mistakes are reported at once, in the order of the file', () => {
  const text = flow('id: a, kind: approval, show: "{{inputs.q}}"', 'id: b, kind: approval, needs: [c]')
  expect(() => plan(text)).toThrow(/^f.yaml:2:.*"q".*\nf.yaml:3:.*"c"/)
})

test('numbers and truth values mean the text as it was typed', () => {
  const { steps } = plan(flow('id: 007, kind: tool, command: [true, 1.0, 0x10], repeatable: true'))
  expect(steps[0]).toMatchObject({ id: '007', command: [['true'], ['1.0'], ['0x10']], repeatable: true })
})

test('braces can be text', () => {
  const { steps } = plan(flow(`id: a, kind: approval, show: "{a:{b:1}} {{'{{'}}.Id}} {{{inputs.q}}}"`), { q: '' })
  expect(steps[0].show.map((part) => part.name ?? part).join('')).toBe('{a:{b:1}} {{.Id}} {q}')
})

test('a file from Windows compiles to the same steps', () => {
  const text = 'steps:\n  - id: résumé\n    kind: prompt\n    prompt: |\n      one\n      two\n'
  const windows = Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le')
  expect(plan(windows).steps).toEqual(plan(text).steps)
})

test('a judge passes only if its answer begins with the word', () => {
  const passing = ['PASS', ' PASS.\n', '**PASS** since it is fine']
  const failing = ['', 'FAIL', 'FAIL, it does not PASS', 'PASSABLE', 'NOT PASS', 'Answer PASS or FAIL']
  expect([...passing, ...failing].filter((answer) => judgePasses(answer, 'PASS'))).toEqual(passing)
})
