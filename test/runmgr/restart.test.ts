import { describe, expect, test } from 'vitest'
import { startGateway } from '../support/gateway.js'
import { newProject, outcome, redoOf } from '../support/project.js'
import { stores } from '../support/scratch.js'
import { startWiki } from '../support/wiki.js'

describe.each(stores)('after a restart, on %s', (store) => {
  async function world(settings = {}) {
    const wiki = await startWiki()
    let gateway = await startGateway({ store, providers: { wiki: { ...wiki.entry, ...settings } } })
    const project = await newProject(gateway, wiki)
    async function restart(providers: object) {
      await gateway.stop()
      gateway = await startGateway({ dir: gateway.dir, database: gateway.database, providers })
      project.gateway = gateway
    }
    return { entry: wiki.entry, shelf: project.shelf, run: await project.newRun(), restart }
  }

  test('a summary of two sources is denied when one is gone, and an output of the other is allowed', async () => {
    const { entry, shelf, run, restart } = await world()
    const [both, one] = [await run.step('both', ['a', 'b']), await run.step('one', ['b'])]
    await restart({ wiki: entry })
    shelf.pages.delete('a')
    expect([outcome(await run.gate([both])), outcome(await run.gate([one]))]).toEqual([['source_missing a'], 'allow'])
  })

  test('outputs of a provider that was removed, or moved to another project, are denied', async () => {
    const { entry, run, restart } = await world()
    const step = await run.step('draft', ['a'])
    for (const providers of [{}, { wiki: { ...entry, projects: ['default'] } }]) {
      await restart(providers)
      const answer = await run.gate([step])
      expect([outcome(answer), redoOf(answer)]).toEqual([['provider_unknown a'], []])
    }
  })

  test.each([
    ['exact', 'access'],
    ['access', 'exact'],
  ])('a source recorded as %s and now %s must match exactly', async (recorded, current) => {
    const { entry, shelf, run, restart } = await world({ match: recorded })
    const step = await run.step('draft', ['a'])
    await restart({ wiki: { ...entry, match: current } })
    expect(outcome(await run.gate([step]))).toBe('allow')
    shelf.put('a', 'edited')
    expect(outcome(await run.gate([step]))).toEqual(['source_changed a'])
  })
})
