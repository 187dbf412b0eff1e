import fc from 'fast-check'
import { expect, test } from 'vitest'
import { compile } from '../../../src/wfcompile/compile.js'
import { WorkflowError } from '../../../src/wfcompile/errors.js'
import { parseTemplate } from '../../../src/wfcompile/template.js'
import { patience, runs } from '../settings.js'
import { editsOf, mutated, mutations } from './mutate.js'

const slots = {
  '{{inputs.q}}': '<input q>',
  '{{ steps.é-1.output }}': '<step é-1>',
  '{{board.__proto__}}': '<board __proto__>',
  '{{sources}}': '<sources>',
  "{{'{{'}}": '{{',
}

function filled(text: string) {
  const mistakes: string[] = []
  const parts = parseTemplate(text, (found) => (typeof found === 'string' ? void mistakes.push(found) : found))
  const shown = parts.map((part) => (typeof part === 'string' ? part : `<${Object.values(part).join(' ')}>`))
  return { text: shown.join(''), mistakes }
}

test('a template is filled at its slots, and all else stays as it is', patience, () => {
  const plain = fc.oneof(fc.constantFrom('}', '}}', '{ ', '$&', '\n', 'inputs.q'), fc.stringMatching(/^[^{]{0,5}$/))
  const property = fc.property(fc.array(fc.oneof(plain, fc.constantFrom(...Object.keys(slots)))), (parts) => {
    const text = parts.map((part) => (Object.hasOwn(slots, part) ? slots[part] : part)).join('')
    expect(filled(parts.join(''))).toEqual({ text, mistakes: [] })
  })
  fc.assert(property, runs(500))
})

test('braces that open no slot are a mistake, and never pass as text', patience, () => {
  const unit = fc.constantFrom('{', '{{', '}', '}}', ' ', '\n', '.', 'sources', 'inputs.q', 'steps.a')
  const property = fc.property(fc.string({ unit }), (written) => {
    const { text, mistakes } = filled(written)
    if (mistakes.length > 0) return
    // Braces just before a slot are text, as in {{{sources}}}.
    expect(text.replace(/\{+</g, '<')).not.toContain('{{')
    expect(text.replace(/<input ([^>]*)>/g, 'inputs.$1').replace(/[{}<>\s]/g, '')).toBe(written.replace(/[{}\s]/g, ''))
  })
  fc.assert(property, runs(2000))
})

const workflow = {
  steps: [
    {
      id: 'a',
      kind: 'prompt',
      sources: [{ provider: 'docs', id: '{{inputs.q}}' }],
      prompt: '{{sources}}',
      saveAs: 'x',
    },
    { id: 'b', kind: 'judge', prompt: 'PASS? {{board.x}}', pass: 'PASS' },
    { id: 'c', kind: 'approval', needs: ['b'], show: '{{steps.a.output}}' },
    { id: 'd', kind: 'tool', needs: ['c'], command: ['tee', '{{board.x}}'], stdin: '{{steps.b.output}}' },
  ],
}
const asYaml = `steps:\n${workflow.steps
  .map(
    (step) =>
      `  - ${Object.entries(step)
        .map(([key, value]) => `${key}: ${JSON.stringify(value)}`)
        .join('\n    ')}\n`,
  )
  .join('')}`
const planOf = (text: string) => compile(Buffer.from(text), 'flow.yaml', new Map([['q', 'why']]))

test('a damaged workflow is refused with a place, or uses every step that its templates name', patience, () => {
  expect(planOf(asYaml).steps.map(({ uses }) => uses.toSorted())).toEqual([[], ['a'], ['a', 'b'], ['a', 'b', 'c']])
  const damaged = fc.oneof(
    editsOf(asYaml, [...'{}[]:-"#|\t\n', '&n ', '*n', '!!set ', '? ', '---\n', '<<: ', '{{steps.c.output}}']),
    mutations.map((mutation) => JSON.stringify(mutated(workflow, mutation)) ?? ''),
  )
  const property = fc.property(damaged, (text) => {
    let plan: ReturnType<typeof planOf>
    try {
      plan = planOf(text)
    } catch (error: any) {
      expect(error, error.stack).toBeInstanceOf(WorkflowError)
      return void expect(error.message).toMatch(/^flow\.yaml:\d+:\d+: /)
    }
    for (const step of plan.steps) {
      const named = [...JSON.stringify(step).matchAll(/"kind":"(?:step|board)","name":"([^"]+)"/g)]
      expect(step.uses).toEqual(expect.arrayContaining(named.map(([, id]) => id)))
    }
  })
  fc.assert(property, runs(500))
})
