import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { createGateway } from '#built/index.js'
import { resumeWorkflow, runWorkflow } from '#built/wfcompile/index.js'
import { atEnd, scratchDir } from '../support/scratch.js'

const output = (id: string) => `{{steps.${id}.output}}`
const draft = (source: object = {}) => ({
  id: 'draft',
  kind: 'prompt',
  sources: [{ provider: 'docs', id: 'a', ...source }],
  prompt: '{{sources}}',
})
const approval = { id: 'approve', kind: 'approval', show: output('draft') }
const revise = { id: 'revise', kind: 'prompt', needs: ['approve'], onChange: 'reread', prompt: output('draft') }
const node = (id: string, code: string, path: string, more: object) => ({
  id,
  kind: 'tool',
  command: [process.execPath, '-e', code, `{{inputs.dir}}/${path}`],
  ...more,
})
const publish = (of: string, more = {}) =>
  node('publish', 'fs.appendFileSync(process.argv[1], fs.readFileSync(0))', 'out', { stdin: output(of), ...more })

async function world(steps: object[], match = 'exact') {
  const dir = scratchDir({
    'flow.json': JSON.stringify({ steps }),
    'docs/a': 'One.\nTwo.\n',
    'access.yaml': 'alice: ["**"]',
  })
  const docs = { type: 'files', root: join(dir, 'docs'), access: join(dir, 'access.yaml'), writable: true, match }
  const gateway = await createGateway({ database: ':memory:', providers: { docs } })
  atEnd(gateway.close)
  const model = vi.fn(async (prompt: string) => prompt)
  const common = { client: gateway.client(), state: join(dir, 'state.json'), model }
  return {
    model,
    put: (text: string, path = 'docs/a') => writeFileSync(join(dir, path), text),
    published: () => (existsSync(join(dir, 'out')) ? readFileSync(join(dir, 'out'), 'utf8') : ''),
    start: () => runWorkflow({ ...common, workflow: join(dir, 'flow.json'), actor: 'alice', inputs: { dir } }),
    resume: (more = {}) => resumeWorkflow({ ...common, ...more }),
  }
}

test('a prompt that rereads goes on after a change, and so do later resumes', async () => {
  const again = { id: 'again', kind: 'approval', show: output('revise') }
  const { start, resume, put, published, model } = await world([
    draft(),
    approval,
    revise,
    again,
    publish('revise', { needs: ['again'] }),
  ])
  await start()
  put('Three.')
  expect(await resume({ approve: true })).toMatchObject({ status: 'waiting', approvals: [{ step: 'again' }] })
  put('Four.')
  expect(await resume({ approve: true })).toMatchObject({ status: 'denied', affected: ['revise', 'again'] })
  await resume({ repair: true })
  expect(await resume({ approve: true })).toMatchObject({ status: 'done' })
  expect(published()).toMatch(/^\[Note from the application\].*\nFour\.\n.*\n\nOne\.\nTwo\.\n$/s)
  expect(model).toHaveBeenCalledTimes(3)
})

test.each([
  ['would show the old text', [revise], {}, 'Three.', 'docs/a'],
  [
    'would hand a tool the old text',
    [revise, publish('draft', { needs: ['revise'] })],
    { approve: true },
    'Three.',
    'docs/a',
  ],
  ['would reread too much', [{ ...revise, maxRereadBytes: 5 }], { approve: true }, 'Three.', 'docs/a'],
  ['would reread what is forbidden', [revise], { approve: true }, 'alice: []', 'access.yaml'],
])('a resume that %s is denied before it runs anything', async (_, steps, flags, text, path) => {
  const { start, resume, put, model } = await world([draft(), approval, ...steps])
  await start()
  put(text, path)
  const outcome = await resume(flags)
  expect(outcome).toMatchObject({ status: 'denied', affected: ['draft', 'approve'], step: undefined })
  expect(model).toHaveBeenCalledOnce()
})

test.each([[[{ provider: 'docs', id: 'a' }]], [[{ provider: 'docs' }]], [undefined]])(
  "with mutates: %j, a tool's edit stops no later step, and someone else's does",
  async (mutates) => {
    const edit = node('edit', 'fs.appendFileSync(process.argv[1], "Mine.")', 'docs/a', { needs: ['draft'], mutates })
    const { start, resume, put, published } = await world([
      draft(),
      edit,
      approval,
      publish('draft', { needs: ['approve'] }),
    ])
    await start()
    const { status } = await resume({ approve: true })
    expect([status, published()]).toEqual(mutates ? ['done', 'One.\nTwo.\n'] : ['denied', ''])
    put('Theirs.')
    expect(await resume()).toMatchObject({ status: 'denied' })
  },
)

test('under match: passage a quote outlasts an edit elsewhere, and not one in its line', async () => {
  const { start, resume, put, published } = await world(
    [draft({ quote: 'Two' }), approval, publish('approve')],
    'passage',
  )
  await start()
  put('Zero.\nTwo!\n')
  expect(await resume({ approve: true })).toMatchObject({ status: 'denied' })
  put('Zero.\nOne!\nTwo.\n')
  expect(await resume({ approve: true })).toMatchObject({ status: 'done' })
  expect(published()).toBe('Two')
})

test.each([
  [{ ...revise, needs: [], kind: 'judge' }, 'onChange is not a known field'],
  [{ ...revise, needs: [], onChange: 'ignore' }, 'must be deny or reread'],
  [publish('draft', { mutates: [{ provider: 'docs', id: output('draft') }] }), 'Only {{inputs.NAME}}'],
])('a misplaced option is a mistake: %j', async (step, message) => {
  await expect((await world([draft(), step])).start()).rejects.toThrow(message)
})
