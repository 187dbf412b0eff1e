import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { outcome, redoOf, sha256, source, success } from '../support/project.js'
import { onBothStores } from '../support/suite.js'

onBothStores('rechecking sources', (world) => {
  test('each kind of loss names its own source alone, and passes again once undone', async () => {
    const { run, shelf } = await world()
    const step = await run.step('draft', ['a', 'b', 'c'])
    const losses = {
      source_changed: 'another text',
      source_forbidden: { text: 'second page', only: ['bob'] },
      source_missing: { status: 'missing' },
      source_unreadable: { status: 'unreadable' },
      provider_unavailable: { status: 'unavailable' },
    }
    for (const [code, page] of Object.entries(losses)) {
      shelf.put('b', page)
      expect(outcome(await run.gate([step]))).toEqual([`${code} b`])
      shelf.put('b', 'second page')
      expect(outcome(await run.gate([step]))).toBe('allow')
    }
  })

  test('the revision and the bytes both count, and a hash from the provider does not', async () => {
    const { run, shelf } = await world({ a: { text: 'caf\u00e9', revision: '1' } })
    const step = await run.step('draft', ['a'])
    shelf.put('a', { text: 'caf\u00e9', revision: '2' })
    expect(outcome(await run.gate([step]))).toEqual(['source_changed a'])
    shelf.put('a', { text: 'cafe\u0301', revision: '1', sourceHash: sha256('caf\u00e9') } as object)
    expect(outcome(await run.gate([step]))).toEqual(['source_changed a'])
  })

  test('a change outside the part that was used denies too', async () => {
    const { run, shelf } = await world({ a: { text: 'head, tail', revision: '1' } })
    const step = await run.step('draft', [{ ...source('a'), quote: 'head' }])
    shelf.put('a', { text: 'head, TAIL', revision: '1' })
    expect(outcome(await run.gate([step]))).toEqual(['source_changed a'])
  })

  test('an empty list for a deleted source is invalid, never an allow', async () => {
    const { run, shelf } = await world()
    const step = await run.step('draft', ['a'])
    shelf.intercept = () => ({ sources: [] })
    const answer = await run.gate([step])
    expect([answer.status, outcome(answer), redoOf(answer)]).toEqual([503, ['provider_invalid a'], []])
  })

  test('a final reason beside an outage makes the denial final', async () => {
    const { run, shelf } = await world()
    const [left, right] = [await run.step('left', ['a']), await run.step('right', ['b'])]
    shelf.put('a', 'edited')
    shelf.put('b', { status: 'unavailable' })
    const answer = await run.gate([left, right])
    expect([answer.status, redoOf(answer)]).toEqual([409, ['left']])
  })

  test('a recheck carries the project, actor, run and ids, and nothing else', async () => {
    const { run, shelf, project } = await world()
    const step = await run.step('draft', ['a'])
    await run.gate([{ step, outputSha256: sha256('draft') }], { consumer: 'judge' })
    expect(shelf.asked.at(-1)).toEqual({
      project: project.id,
      actor: 'alice',
      run: run.id,
      sources: [{ id: 'a', content: true }],
    })
  })

  test('each source is read once, in batches that all run at the same time', async () => {
    const { run, shelf } = await world()
    const paged = ['a', 'b', 'c'].map((id) => ({ provider: 'paged', id }))
    await run.step('one', ['a', { ...source('a'), quote: 'page' }, ...paged])
    await run.step('two', ['a', 'b'], 'all')
    shelf.asked = []
    // No request is answered before all three have arrived.
    shelf.intercept = async () => {
      for (let waits = 0; shelf.asked.length < 3 && waits < 1000; waits++) await sleep(5)
    }
    expect(success(await run.gate('all')).decision.checkedSources).toBe(5)
    expect(shelf.asked.map(({ sources }) => sources.length).sort()).toEqual([1, 2, 2])
  })

  test('a gate that arrives during a read makes its own', async () => {
    const { run, shelf } = await world()
    const step = await run.step('draft', ['a'])
    let second: unknown
    shelf.intercept = async () => {
      shelf.intercept = undefined
      shelf.put('a', 'edited')
      second = outcome(await run.gate([step]))
    }
    expect([outcome(await run.gate([step])), second]).toEqual(['allow', ['source_changed a']])
  })

  test('every recorded version counts, also two in one step', async () => {
    const { run, shelf } = await world()
    const step = await run.start('draft')
    await run.read(step, 'a')
    shelf.put('a', 'edited')
    await run.read(step, 'a')
    await run.finish(step)
    for (const text of ['edited', 'first page']) {
      shelf.put('a', text)
      expect(outcome(await run.gate([step]))).toEqual(['source_changed a'])
    }
  })

  test('under match: access only the right counts, and no content is asked for', async () => {
    const { run, shelf } = await world()
    const step = await run.step('draft', [{ provider: 'feed', id: 'a' }])
    shelf.put('a', 'edited')
    expect(outcome(await run.gate([step]))).toBe('allow')
    expect(shelf.asked.at(-1).sources).toEqual([{ id: 'a', content: false }])
    shelf.put('a', { text: 'edited', only: [] })
    expect(outcome(await run.gate([step]))).toEqual(['source_forbidden a'])
  })

  test("another run's output is checked with the consumer's rights", async () => {
    const { project, run } = await world({ a: { text: 'salaries', only: ['alice'] } })
    const answer = await run.step('answer', ['a'])
    const [bob, alice] = [await project.newRun('bob', { labels: { actor: 'alice' } }), await project.newRun('alice')]
    expect(outcome(await bob.gate([answer]))).toEqual(['source_forbidden a'])
    expect(outcome(await alice.gate([answer]))).toBe('allow')
  })

  test('10,000 distinct sources pass, and one more is refused unread', async () => {
    const ids = Array.from({ length: 10_001 }, (_, index) => `page-${index}`)
    const { run, shelf } = await world(Object.fromEntries(ids.map((id) => [id, id])))
    for (let start = 0; start < 10_000; start += 1000) await run.step('thousand', ids.slice(start, start + 1000))
    expect(success(await run.gate('all')).decision.checkedSources).toBe(10_000)
    await run.step('last', ids.slice(10_000))
    shelf.asked = []
    const answer = await run.gate('all')
    expect([outcome(answer), redoOf(answer), shelf.asked]).toEqual([['limit_exceeded'], [], []])
  })
})
