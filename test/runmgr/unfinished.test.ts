import { expect, test } from 'vitest'
import { faultsIn } from '../ledger/support.js'
import { outcome, redoOf, success } from '../support/project.js'
import { onBothStores } from '../support/suite.js'

const unfinished = (step: string) => ({ step, unfinished: true })

onBothStores('steps that made no output', (world) => {
  test('what a failing step has seen is recorded with no read, though it is stale already', async () => {
    const { gateway, project, run, shelf } = await world()
    const [step, seen] = [await run.start('look'), await run.items('a')]
    shelf.put('a', { text: 'first page', only: [] })
    const asked = shelf.asked.length
    const fail = () => project.post(`/steps/${step}/finish`, { outcome: 'failed', seen })
    expect([success(await fail()).step.status, success(await fail()).step.status]).toEqual(['failed', 'failed'])
    expect(shelf.asked.length).toBe(asked)
    expect(outcome(await run.gate('all'))).toEqual(['source_forbidden a'])
    expect(await faultsIn(gateway)).toEqual([])
  })

  test('what it has seen passes the receipt gate, and nothing of a refused list is kept', async () => {
    const { project, run } = await world()
    const [step, [a, b]] = [await run.start('look'), await run.items('a', 'b')]
    for (const [spoilt, field] of [
      [{ sourceHash: undefined }, 'sourceHash'],
      [{ text: 'other' }, 'text'],
    ] as const) {
      const { status, body } = await project.post(`/steps/${step}/finish`, {
        outcome: 'failed',
        seen: [a, { ...b, ...spoilt }],
      })
      expect([status, body.detail]).toEqual([422, expect.stringMatching(`seen.1..*${field}`)])
    }
    expect(outcome(await run.finish(step, 'x', { seen: [a] }))).toBe('invalid_request')
    expect(success(await run.gate('all')).decision.checkedSources).toBe(0)
    expect(success(await project.get(`/steps/${step}`)).step.status).toBe('open')
  })

  test('a failing step takes the lineage of the steps that it has seen, and an unknown one for good', async () => {
    const { gateway, project, run, shelf } = await world()
    const inner = await (await project.newRun()).step('inner', ['a'])
    const [outer, lost] = [await run.start('outer'), await run.start('lost')]
    shelf.put('a', 'changed')
    success(await project.post(`/steps/${outer}/finish`, { outcome: 'failed', seenSteps: [inner, outer] }))
    success(await project.post(`/steps/${lost}/finish`, { outcome: 'failed', seenSteps: ['nothing'] }))
    expect(outcome(await run.gate([unfinished(outer)]))).toEqual(['source_changed a'])
    expect(outcome(await run.gate([unfinished(lost)]))).toEqual(['provenance_unknown'])
    expect(await faultsIn(gateway)).toEqual([])
  })

  test('a use of an unfinished step covers what it reads later, and a repair runs it again', async () => {
    const { project, run, shelf } = await world()
    const first = await run.start('first try')
    expect(outcome(await run.gate([first]))).toEqual(['output_unbound'])
    const second = await run.step('second try', [], [unfinished(first)])
    success(await run.read(first, 'a'))
    success(await project.post(`/steps/${first}/finish`, { outcome: 'failed' }))
    expect(outcome(await run.gate([second]))).toBe('allow')
    shelf.put('a', 'changed')
    expect(redoOf(await run.gate([second]))).toEqual(['first try', 'second try'])
  })

  test('such a use excuses no discard and no unsettled call', async () => {
    const { run } = await world()
    const [discarded, unsettled] = [await run.start('discarded'), await run.start('unsettled')]
    success(await run.discard(discarded))
    success(await run.attempt(unsettled))
    success(await run.finish(unsettled))
    expect(outcome(await run.gate([discarded, unsettled].map(unfinished)))).toEqual([
      'attempt_unsettled',
      'output_discarded',
    ])
  })
})
