import { expect, test } from 'vitest'
import { outcome, redoOf, sha256, source, success } from '../support/project.js'
import { onBothStores } from '../support/suite.js'

onBothStores('observe mode', (world) => {
  async function observing() {
    const made = await world()
    const draft = await made.run.step('draft', ['a'])
    await made.project.put({ mode: 'observe' })
    return { ...made, draft }
  }

  test('an admitted step keeps its parents, and is denied once the project enforces', async () => {
    const { project, run, shelf, draft } = await observing()
    shelf.put('a', 'edited')
    const started = await run.tryStart('reply', [draft])
    expect([started.status, outcome(started), redoOf(started)]).toEqual([201, 'would_deny', ['draft']])
    await run.finish(started.body.step.id)
    await project.put({ mode: 'enforce' })
    expect(outcome(await run.gate([started.body.step.id]))).toEqual(['source_changed a'])
    shelf.put('a', 'first page')
    expect(outcome(await run.gate([started.body.step.id]))).toBe('allow')
  })

  test('the reasons in `enforce` deny all the same, and a filter says what a gate would answer', async () => {
    const { project, run, shelf } = await observing()
    expect((await project.put({ enforce: ['source_forbidden'] })).project.mode).toBe('observe')
    expect(success(await project.post('/epoch')).project.enforce).toEqual(['source_forbidden'])
    const [changed, hidden] = [await run.step('changed', ['a']), await run.step('hidden', ['b'])]
    shelf.put('a', 'edited')
    shelf.put('b', { text: 'second page', only: ['bob'] })
    expect([outcome(await run.gate([changed])), outcome(await run.gate([hidden]))]).toEqual([
      'would_deny',
      ['source_forbidden b'],
    ])
    const { results, decision } = success(await run.filter([changed, hidden]))
    expect(results.map(({ fresh, verdict }) => `${fresh} ${verdict}`)).toEqual(['false would_deny', 'false deny'])
    expect(decision.notices.map(({ code }) => code)).toEqual(['source_changed', 'source_forbidden'])
    await project.put({ enforce: [] })
    expect(outcome(await run.gate([hidden]))).toBe('would_deny')
    expect(outcome(await project.gateway.call('PUT', project.path, { enforce: ['forbidden'] }))).toBe('invalid_request')
  })

  test('a faulty use stays on its step for good', async () => {
    const { project, run, draft } = await observing()
    const open = await run.start('open')
    const uses = {
      provenance_unknown: 'not-yet',
      output_mismatch: { step: draft, outputSha256: sha256('edited') },
      output_unbound: open,
    }
    const admitted = await Promise.all(Object.entries(uses).map(([code, use]) => run.step(code, [], [use])))
    await run.finish(await run.start('too late', [], { id: 'not-yet' }))
    await run.finish(open)
    await project.put({ mode: 'enforce' })
    for (const [index, code] of Object.keys(uses).entries()) {
      const answer = await run.gate([admitted[index]])
      expect([outcome(answer), redoOf(answer)]).toEqual([[code], [code]])
    }
  })

  test("a provider's outage passes, a silent one too", async () => {
    const { run, shelf, draft } = await observing()
    shelf.put('a', { status: 'unavailable' })
    expect(outcome(await run.gate([draft]))).toBe('would_deny')
    shelf.intercept = () => null
    const { decision } = success(await run.gate([draft]))
    expect(decision).toMatchObject({ verdict: 'would_deny', reasons: [{ code: 'deadline_exceeded' }] })
  })

  test('it softens no read and no filter', async () => {
    const { run, shelf, draft } = await observing()
    const step = await run.start('reply', [draft])
    shelf.put('a', { text: 'first page', only: [] })
    expect(outcome(await run.read(step, 'a'))).toEqual(['source_forbidden a'])
    expect(success(await run.filter([draft])).results[0].fresh).toBe(false)
    expect(outcome(await run.filter([], { step }))).toEqual(['source_forbidden a'])
  })

  test.each([
    ['source_revoked a', ({ project }) => project.post('/revocations', { source: source('a') })],
    ['actor_revoked', ({ project }) => project.post('/revocations', { actor: 'alice' })],
    ['project_archived', ({ project }) => project.put({ status: 'archived' })],
    ['output_halted', ({ run }) => run.post('/halt')],
    ['run_ended', (_, consumer) => consumer.post('/end')],
    ['run_halted', (_, consumer) => consumer.post('/halt')],
  ])('it does not soften %s', async (reason, change) => {
    const made = await observing()
    const consumer = await made.project.newRun()
    await change(made, consumer)
    expect(outcome(await consumer.gate([made.draft]))).toEqual([reason])
  })

  test('a switch to enforce holds for a gate in flight', async () => {
    const { project, run, shelf, draft } = await observing()
    shelf.put('a', 'edited')
    shelf.intercept = async () => void (await project.put({ mode: 'enforce' }))
    expect(outcome(await run.gate([draft]))).toEqual(['source_changed a'])
  })
})
