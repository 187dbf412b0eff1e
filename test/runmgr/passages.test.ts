import { expect, test } from 'vitest'
import { startGateway } from '../support/gateway.js'
import { newProject, outcome, sha256, success } from '../support/project.js'
import { onBothStores } from '../support/suite.js'
import { startWiki } from '../support/wiki.js'

const MENU = 'Soup\nFish costs 9 euros.\nTea costs 2 euros.\n'
const kb = (part: object = {}) => ({ provider: 'kb', id: 'menu', ...part })

onBothStores('match: passage', (world) => {
  test('an edit elsewhere passes and is shown on the decision; one in the same line denies', async () => {
    const { project, run, shelf } = await world({ menu: MENU })
    const fish = await run.step('fish', [kb({ quote: '9 euros' })])
    expect((await run.gate([fish])).body.decision.excused).toBeUndefined()
    shelf.put('menu', { text: `Größe\r\n${MENU.replace('Tea', 'Mate')}`, revision: '2' })
    const { id } = success(await run.gate([fish])).decision
    expect(success(await project.get(`/decisions/${id}`)).decision.excused).toEqual([{ source: kb(), by: 'passage' }])
    shelf.put('menu', MENU.replace('Fish', 'No fish'))
    expect(outcome(await run.gate([fish]))).toEqual(['source_changed menu'])
  })

  test('a whole read holds while its bytes do, whatever its revision', async () => {
    const { run, shelf } = await world({ menu: MENU })
    const whole = await run.step('whole', [kb()])
    shelf.put('menu', { text: MENU, revision: '2' })
    expect(outcome(await run.gate([whole]))).toBe('allow')
    shelf.put('menu', `${MENU}Cake\n`)
    expect(outcome(await run.gate([whole]))).toEqual(['source_changed menu'])
  })

  test('a passage excuses nothing for another step that read the source more strictly', async () => {
    const { run, shelf } = await world({ menu: MENU })
    const [fish, whole] = [await run.step('fish', [kb({ quote: 'Fish' })]), await run.step('whole', [kb()])]
    shelf.put('menu', `Cake\n${MENU}`)
    expect((await run.gate([fish, whole])).body.decision.reasons[0].steps).toEqual([whole])
  })

  test("an attempt's item passes by its own passage alone", async () => {
    const { project, run, shelf } = await world({ menu: MENU })
    const [fish, tea] = await run.items(kb({ quote: 'Fish costs 9' }), kb({ quote: 'Tea costs 2 ' }))
    shelf.put('menu', MENU.replace('9', '12'))
    const attempt = async (item) => run.attempt(await run.start('answer'), [item])
    for (const item of [
      fish,
      { ...fish, passage: tea.passage },
      { ...fish, passage: tea.passage, range: tea.range },
      { ...tea, passage: undefined },
    ])
      expect(outcome(await attempt(item))).toEqual(['source_changed menu'])
    expect(outcome(await attempt({ ...tea, passage: 'mine' }))).toBe('invalid_request')
    const { id } = success(await attempt(tea)).attempt
    expect(success(await project.get(`/attempts/${id}`)).attempt.included[0].passage).toBe(tea.passage)
  })

  test('an item can be read again from a later version by its passage, and a bare range cannot', async () => {
    const { run, shelf } = await world({ menu: MENU })
    const [{ range, sourceHash, passage }] = await run.items(kb({ quote: 'costs 2' }))
    shelf.put('menu', `Cake\n${MENU}`)
    const [item] = await run.items(kb({ range, sourceHash, passage }))
    expect([item.text, item.sourceHash]).toEqual(['costs 2', sha256(`Cake\n${MENU}`)])
    expect(
      await run.items(kb({ range, sourceHash }), { ...kb({ range, sourceHash, passage }), provider: 'wiki' }),
    ).toEqual([])
  })
})

test.each([
  ['exact', 'passage', ['source_changed menu']],
  ['passage', 'exact', ['source_changed menu']],
  ['passage', 'access', 'allow'],
  ['access', 'passage', 'allow'],
])('the stricter of %s, as recorded, and %s counts', async (recorded, current, expected) => {
  const wiki = await startWiki()
  const first = await startGateway({ providers: { kb: { ...wiki.entry, match: recorded } } })
  const project = await newProject(first, wiki, { menu: MENU })
  const run = await project.newRun()
  const fish = await run.step('fish', [kb({ quote: 'Fish' })])
  await first.stop()
  project.gateway = await startGateway({
    dir: first.dir,
    database: first.database,
    providers: { kb: { ...wiki.entry, match: current } },
  })
  project.shelf.put('menu', { text: MENU, revision: 'another' })
  expect(outcome(await run.gate([fish]))).toEqual(expected)
  project.shelf.put('menu', MENU.replace('9', '12'))
  expect(outcome(await run.gate([fish]))).toEqual(['source_changed menu'])
})
