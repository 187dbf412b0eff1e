import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createGateway } from '../../src/index.js'
import { outcome, success } from '../support/project.js'
import { atEnd, scratchDir } from '../support/scratch.js'
import { onBothStores } from '../support/suite.js'

onBothStores('an announced deletion, where "missing" may mean hidden', (world) => {
  async function deleted() {
    const { project, run, shelf } = await world()
    const announce = async (step: string) =>
      success(await project.post(`/steps/${step}/writes`, { source: { provider: 'wiki', id: 'a' }, sourceHash: null }))
    const step = await run.start('archive')
    success(await run.read(step, 'a'))
    await announce(step)
    success(await run.finish(step))
    shelf.pages.delete('a')
    return { project, step, announce, bobs: await project.newRun('bob') }
  }

  test('is excused for its actor in any run, and for nobody else', async () => {
    const { project, step, bobs } = await deleted()
    expect(outcome(await (await project.newRun('alice')).gate([step]))).toBe('allow')
    expect(outcome(await bobs.gate([step]))).toEqual(['source_missing a'])
    expect(success(await bobs.filter([step])).results).toMatchObject([{ fresh: false }])
  })

  test('is not taken over by announcing it again', async () => {
    const { step, announce, bobs } = await deleted()
    const own = await bobs.start('delete too')
    await announce(own)
    expect(outcome(await bobs.gate([step], { step: own }))).toEqual(['source_missing a'])
  })
})

test('a deleted file is excused for each actor who has the right to its name', async () => {
  const dir = scratchDir({ 'docs/a.md': 'text', 'access.yaml': 'alice: ["**"]\nbob: ["a.md"]' })
  const docs = { type: 'files', root: join(dir, 'docs'), access: join(dir, 'access.yaml'), writable: true } as const
  const gateway = await createGateway({ database: ':memory:', providers: { docs } })
  atEnd(gateway.close)
  const runOf = (actor: string) => gateway.client().run({ actor })
  const handle = await (await runOf('alice')).step('archive', { uses: [] }, async (step) => {
    const item = await step.read({ provider: 'docs', id: 'a.md' })
    await step.write(item, null, () => rmSync(join(dir, 'docs/a.md')))
    return item.text
  })
  expect(await (await runOf('bob')).use(handle)).toBe('text')
  await expect((await runOf('carol')).use(handle)).rejects.toThrow('source_forbidden')
})
