import { execFileSync } from 'node:child_process'
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { createGateway } from '../../src/index.js'
import { atEnd, scratchDatabase, scratchDir, stores } from '../support/scratch.js'

const changed = { decision: { reasons: [{ code: 'source_changed' }] } }

describe.each(stores)('on %s', (store) => {
  async function agent() {
    const root = scratchDir({ 'a.js': 'first' })
    const providers = { code: { type: 'files', root, writable: true }, fixed: { type: 'files', root } } as const
    const gateway = await createGateway({ database: await scratchDatabase(store), providers })
    atEnd(gateway.close)
    const run = await gateway.client().run({ actor: 'alice' })
    const save = (text: string | null) =>
      text === null ? rmSync(join(root, 'a.js')) : writeFileSync(join(root, 'a.js'), text)
    const edit = (text: string | null, { provider = 'code', meanwhile = () => {} } = {}) =>
      run.step('edit', { uses: 'all' }, async (step) => {
        const source = { provider, id: 'a.js' }
        await step.call({ prompt: (await step.read(source)).text }, meanwhile)
        await step.write(source, text, () => save(text))
      })
    return { run, save, edit }
  }

  test('an agent edits a file twice, deletes it, and goes on', async () => {
    const { run, edit } = await agent()
    for (const text of ['second', 'third', null]) {
      await edit(text)
      expect(await run.gate('all')).toMatchObject({ verdict: 'allow', checkedSources: 1 })
    }
  })

  test("someone else's edit between its two denies", async () => {
    const { save, edit } = await agent()
    await edit('second')
    save('foreign')
    await expect(edit('third')).rejects.toMatchObject(changed)
  })

  test("someone else's edit after its two denies", async () => {
    const { run, save, edit } = await agent()
    await edit('second')
    await edit('third')
    save('foreign')
    await expect(run.gate('all')).rejects.toMatchObject(changed)
  })

  test("someone else's edit that the agent writes over denies", async () => {
    const { run, save, edit } = await agent()
    await edit('second', { meanwhile: () => save('foreign') })
    await expect(run.gate('all')).rejects.toMatchObject(changed)
  })

  test('a provider that is not writable takes no edit, and nothing is saved', async () => {
    const { run, edit } = await agent()
    const unsupported = { decision: { reasons: [{ code: 'provider_unsupported' }] } }
    await expect(edit('second', { provider: 'fixed' })).rejects.toMatchObject(unsupported)
    expect((await run.gate('all')).verdict).toBe('allow')
  })
})

test('the example of a coding agent runs', () => {
  expect(execFileSync(process.execPath, ['examples/coding-agent/agent.mjs'], { encoding: 'utf8' }).split('\n')).toEqual(
    [
      'The agent changes helo to hello.',
      'The agent changes var to const.',
      'Allowed: it commits.',
      'Someone else edits the file.',
      'Denied: source_changed (greet.js). The agent forgets those turns, and reads the file again.',
      'The agent changes var to const.',
      'Allowed: it commits.',
      '',
      "const greeting = 'hello'",
      "const farewell = 'bye'",
      '',
    ],
  )
})
