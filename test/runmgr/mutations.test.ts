import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { startGateway } from '../support/gateway.js'
import { newProject, outcome, source, success } from '../support/project.js'
import { scratchDir } from '../support/scratch.js'
import { onBothStores } from '../support/suite.js'
import { auditOf } from '../validation/audit.js'

onBothStores('mutations', (world) => {
  async function begun(request: object = { provider: 'wiki' }, before = (_shelf) => {}) {
    const made = await world()
    const { project, run, shelf } = made
    const step = await run.start('tool', [await run.step('read', ['a', 'b'])])
    before(shelf)
    const { mutation } = success(await project.post(`/steps/${step}/mutations`, request))
    return { ...made, step, mutation, end: () => project.post(`/mutations/${mutation.id}/end`) }
  }

  test('what changes inside one is an own edit, also if only its revision does', async () => {
    const { run, shelf, mutation, end } = await begun()
    expect(mutation.sources).toEqual([source('a'), source('b')])
    shelf.put('a', 'formatted')
    shelf.put('b', { text: 'second page', revision: 'touched' })
    expect(success(await end()).changed).toEqual([source('a'), source('b')])
    expect(success(await run.gate('all')).decision.excused.map(({ by }) => by)).toEqual(['own_edit', 'own_edit'])
  })

  test('an edit before it, after it or outside its sources still denies', async () => {
    const early = await begun({ provider: 'wiki' }, (shelf) => shelf.put('a', 'foreign'))
    const [late, outside] = [await begun(), await begun({ sources: [source('b')] })]
    for (const { shelf, end } of [early, late, outside]) {
      shelf.put('a', 'formatted')
      success(await end())
    }
    late.shelf.put('a', 'foreign')
    expect(success(await late.end()).changed).toEqual([source('a')])
    for (const { run } of [early, late, outside]) expect(outcome(await run.gate('all'))).toEqual(['source_changed a'])
  })

  test('one that outlives its step links nothing, and an end can be repeated after it', async () => {
    const [left, ended] = [await begun(), await begun()]
    success(await ended.end())
    for (const { run, shelf, step } of [left, ended]) {
      shelf.put('a', 'formatted')
      await run.finish(step)
    }
    expect([outcome(await left.end()), success(await ended.end()).changed]).toEqual(['step_closed', []])
    expect(outcome(await left.run.gate('all'))).toEqual(['source_changed a'])
  })

  test('a source that is now hidden or missing is not linked', async () => {
    const { run, shelf, end } = await begun()
    shelf.put('a', { text: 'formatted', only: ['bob'] })
    shelf.pages.delete('b')
    expect(success(await end()).changed).toEqual([])
    shelf.put('a', 'formatted')
    expect(outcome(await run.gate('all'))).toEqual(['source_changed a', 'source_missing b'])
  })

  test('an outage leaves it open', async () => {
    const { run, shelf, end } = await begun()
    shelf.put('a', { status: 'unavailable' })
    expect((await end()).status).toBe(503)
    shelf.put('a', 'formatted')
    success(await end())
    expect(outcome(await run.gate('all'))).toBe('allow')
  })

  test('of two ends at once only the first counts', async () => {
    const { run, shelf, end, gateway } = await begun()
    shelf.put('a', 'formatted')
    shelf.intercept = async (_, __, request) => {
      shelf.intercept = undefined
      success(await end())
      shelf.put('b', 'foreign')
      return { sources: request.sources.map(({ id }) => shelf.answer(id, 'alice')) }
    }
    expect(success(await end()).changed).toEqual([source('a')])
    expect(outcome(await run.gate('all'))).toEqual(['source_changed b'])
    expect((await auditOf(gateway)).findings).toEqual([])
  })

  test('it needs a writable provider, and is known in its own project alone, until its run is erased', async () => {
    const { project, step, mutation, end, gateway } = await begun()
    const start = async (request) => outcome(await project.post(`/steps/${step}/mutations`, request))
    expect([await start({ provider: 'feed' }), await start({ provider: 'none' }), await start({})]).toEqual([
      ['provider_unsupported'],
      ['provider_unknown'],
      'invalid_request',
    ])
    expect(outcome(await (await world()).project.post(`/mutations/${mutation.id}/end`))).toBe('not_found')
    success(await project.post('/erase', { actor: 'alice' }))
    expect(outcome(await end())).toBe('not_found')
    expect((await auditOf(gateway)).findings).toEqual([])
  })
})

test('a deletion is linked where the provider confirms the right apart from the file', async () => {
  const dir = scratchDir({ 'code/a.js': 'a', 'code/b.js': 'b', 'access.yaml': 'alice: ["**"]' })
  const providers = { code: { type: 'files', root: 'code', access: 'access.yaml', writable: true } }
  const project = await newProject(await startGateway({ dir, providers }))
  const run = await project.newRun()
  const [a, b] = ['a.js', 'b.js'].map((id) => ({ provider: 'code', id }))
  const step = await run.start('clean', [await run.step('read', [a, b])])
  const { mutation } = success(await project.post(`/steps/${step}/mutations`, { provider: 'code' }))
  rmSync(join(dir, 'code/a.js'))
  expect(success(await project.post(`/mutations/${mutation.id}/end`))).toEqual({ changed: [a], deleted: [a] })
  expect(outcome(await run.gate('all'))).toBe('allow')
  writeFileSync(join(dir, 'access.yaml'), 'alice: ["b.js"]')
  expect(outcome(await run.gate('all'))).toEqual(['source_forbidden a.js'])
})
