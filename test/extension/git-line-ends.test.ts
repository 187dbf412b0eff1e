import { describe, expect, test } from 'vitest'
import { createGateway } from '../../src/index.js'
import { sha256 } from '../../src/protocol/digest.js'
import { atEnd, scratchDatabase, stores } from '../support/scratch.js'
import { repositoryWith } from './support/repository.js'
import { git } from './support/worlds.js'

const changed = { decision: { reasons: [{ code: 'source_changed' }] } }
const source = { provider: 'code', id: 'bin/run.bat' }

describe.each(stores)('on %s', (store) => {
  async function agent(attributes: string, autocrlf: string) {
    const { repo, commit } = repositoryWith({
      [source.id]: 'one\n',
      ...(attributes && { '.gitattributes': attributes }),
    })
    git(repo, 'config', 'core.autocrlf', autocrlf)
    const providers = { code: { type: 'git', repo, writable: true } } as const
    const gateway = await createGateway({ database: await scratchDatabase(store), providers })
    atEnd(gateway.close)
    const run = await gateway.client().run({ actor: 'alice' })
    const save = (text: string) => commit({ [source.id]: text })
    const edit = (text: string, meanwhile = () => {}) =>
      run.step('edit', { uses: 'all' }, async (step) => {
        const { sourceHash } = await step.read(source)
        meanwhile()
        await step.write(source, text, () => save(text))
        return sourceHash
      })
    return { run, save, edit }
  }

  test.each([
    ['*.bat text eol=crlf', 'false'],
    ['*.bat eol=crlf', 'false'],
    ['* text=auto', 'false'],
    ['', 'true'],
    ['', 'input'],
  ])("with %j and autocrlf=%s, the agent's edits pass and another's does not", async (attributes, autocrlf) => {
    const { run, save, edit } = await agent(attributes, autocrlf)
    expect((await edit('one\r\ntwo\r\n')).value).toBe(sha256('one\n'))
    expect((await edit('three\r\n')).value).toBe(sha256('one\ntwo\n'))
    await edit('four\n')
    await edit('five\r\n')
    expect((await run.gate('all')).verdict).toBe('allow')
    save('foreign\r\n')
    await expect(run.gate('all')).rejects.toMatchObject(changed)
  })

  test("someone else's edit that the agent writes over denies", async () => {
    const { run, save, edit } = await agent('* eol=crlf', 'false')
    await edit('two\r\n', () => save('foreign\r\n'))
    await expect(run.gate('all')).rejects.toMatchObject(changed)
  })

  test.each([
    ['', 'false'],
    ['*.bat -text', 'true'],
    ['*.bat binary eol=crlf', 'false'],
    ['*.md text', 'false'],
  ])('with %j and autocrlf=%s, git keeps CRLF, so a change to LF is an edit', async (attributes, autocrlf) => {
    const { run, save, edit } = await agent(attributes, autocrlf)
    await edit('two\r\n')
    expect((await run.gate('all')).verdict).toBe('allow')
    save('two\n')
    await expect(run.gate('all')).rejects.toMatchObject(changed)
  })
})
