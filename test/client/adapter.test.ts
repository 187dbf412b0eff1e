import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { currentStep, inStep } from '#built/client/adapter.js'
import { isDenied } from '#built/client/index.js'
import { runSnippet, snippetsOf } from '../adapters/support/snippets.js'
import { because, doc, worlds } from './world.js'

const world = worlds('remote')

test('the adapter in the docs follows a read, and denies a bare value', async () => {
  const { run, shelf } = await world()
  const gated = await runSnippet(snippetsOf('extending').at(-1)!, {}, 'gated')
  const draft = await gated(run, 'draft', async () => (await currentStep().read(doc('a'))).text)()
  const shout = gated(run, 'shout', (text) => text.toUpperCase())
  expect((await shout(draft)).value).toBe('ALPHA')
  await expect(shout(draft.value)).rejects.toMatchObject(because('provenance_unknown'))
  shelf.put('a', 'changed')
  await expect(shout(draft)).rejects.toMatchObject(because('source_changed'))
})

test('a second copy of the client sees the steps and denials of the first', async () => {
  const { run, shelf, connection } = await world()
  vi.resetModules()
  const second = { ...(await import('#built/client/index.js')), ...(await import('#built/client/adapter.js')) }
  expect(second.isDenied).not.toBe(isDenied)
  const other = await second.connect(connection).run({ actor: 'alice' })
  const step = await run.start('outer', { uses: [] })
  await inStep(step, () => {
    expect(second.currentStep()).toBe(step)
    return other.step('inner', { uses: [] }, (inner) => inner.read(doc('a')))
  })
  const handle = await step.finish('made from a')
  shelf.put('a', 'changed')
  await expect(run.use(handle)).rejects.toSatisfy(second.isDenied)
})

test("the adapters use only the client's public entries", () => {
  const files = readdirSync('src/adapters', { recursive: true, encoding: 'utf8' }).filter((name) =>
    name.endsWith('.ts'),
  )
  const text = files.map((name) => readFileSync(join('src/adapters', name), 'utf8')).join('\n')
  const entries = new Set([...text.matchAll(/\/client\/([\w-]+)\.js'/g)].map(([, name]) => name))
  expect([...entries].sort()).toEqual(['adapter', 'index'])
})
