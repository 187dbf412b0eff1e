import { expect, test } from 'vitest'
import { outcome, redoOf, sha256, source, success } from '../support/project.js'
import { onBothStores } from '../support/suite.js'

onBothStores('retries and closing', (world) => {
  test('an id with the same body is the same record, also from ten callers at once', async () => {
    const { project } = await world()
    const tenTimes = async (send) =>
      new Set((await Promise.all(Array.from({ length: 10 }, send))).map(({ status }) => status))
    expect(
      await tenTimes(() => project.post('/runs', { id: 'run', actor: 'alice', labels: { a: '1', b: '2' } })),
    ).toEqual(new Set([201]))
    expect(await tenTimes(() => project.post('/runs/run/steps', { id: 'step', name: 'draft', uses: 'all' }))).toEqual(
      new Set([201]),
    )
    expect(
      await tenTimes(() => project.post('/steps/step/attempts', { id: 'try', promptSha256: sha256(''), included: [] })),
    ).toEqual(new Set([201]))
    expect(
      outcome(await project.post('/runs', { labels: { b: '2', a: '1' }, origin: 'user', actor: 'alice', id: 'run' })),
    ).toBe('ok')
    expect(success(await project.get('/runs/run/steps')).steps).toHaveLength(1)
  })

  test('an id with another body or parent is a conflict', async () => {
    const { project, run } = await world()
    await run.start('draft', [], { id: 'step' })
    success(await run.attempt('step', [], { id: 'try' }))
    const conflicts = [
      project.post('/runs', { id: run.id, actor: 'bob' }),
      project.post('/runs', { id: run.id, actor: 'alice', origin: 'automated' }),
      run.tryStart('other', [], { id: 'step' }),
      run.tryStart('draft', 'all', { id: 'step' }),
      (await project.newRun()).tryStart('draft', [], { id: 'step' }),
      run.attempt('step', await run.items('a'), { id: 'try' }),
    ]
    expect((await Promise.all(conflicts)).map(outcome)).toEqual(conflicts.map(() => 'id_conflict'))
  })

  test('a repeated start runs the gate again, and adds what it now covers', async () => {
    const { run, shelf } = await world()
    await run.start('turn', 'all', { id: 'turn' })
    await run.step('tool', ['a'])
    success(await run.tryStart('turn', 'all', { id: 'turn' }))
    shelf.put('a', 'edited')
    expect(outcome(await run.tryStart('turn', 'all', { id: 'turn' }))).toEqual(['source_changed a'])
    await run.finish('turn')
    expect(outcome(await run.gate(['turn']))).toEqual(['source_changed a'])
    expect(outcome(await run.tryStart('turn', 'all', { id: 'turn' }))).toBe('step_closed')
  })

  test('a step that uses its own name can be started again', async () => {
    const { run } = await world()
    await run.step('draft')
    for (let tries = 0; tries < 2; tries++) {
      expect(
        outcome(await run.tryStart('draft', [{ name: 'draft', outputSha256: sha256('draft') }], { id: 'revised' })),
      ).toBe('allow')
    }
  })

  test("a closed step's records never grow, and repeats change nothing", async () => {
    const { project, run } = await world()
    const step = await run.start('draft')
    const [settled, forgotten] = [
      success(await run.attempt(step, [], { id: 'try' })),
      success(await run.attempt(step)),
    ].map(({ attempt }) => attempt.id)
    await run.settle(settled)
    expect(outcome(await run.attempt(step, [], { id: 'try' }))).toBe('attempt_settled')
    const finished = success(await run.finish(step))
    expect(success(await run.finish(step))).toEqual(finished)
    expect([outcome(await run.settle(settled)), outcome(await run.settle(settled, 'failed'))]).toEqual([
      'ok',
      'attempt_settled',
    ])
    const late = [
      run.finish(step, 'another output'),
      run.settle(forgotten),
      run.read(step, 'a'),
      run.attempt(step),
      run.gate([], { step }),
      run.filter([], { step }),
      project.post(`/steps/${step}/writes`, { source: source('a'), sourceHash: null }),
    ]
    expect((await Promise.all(late)).map(outcome)).toEqual(late.map(() => 'step_closed'))
  })

  test.each([
    ['end', 'run_ended', 'allow'],
    ['halt', 'run_halted', ['output_halted']],
  ])('%s closes open steps, and refuses further work', async (action, code, fromOtherRun) => {
    const { project, run } = await world()
    const [done, open] = [await run.step('done', ['a']), await run.start('open')]
    const attempt = success(await run.attempt(open)).attempt.id
    expect(success(await run.post(`/${action}`))).toEqual(success(await run.post(`/${action}`)))
    expect(success(await project.get(`/steps/${open}`)).step.status).toBe('failed')
    const late = [
      run.tryStart('late'),
      run.gate([done]),
      run.filter([done]),
      run.read(open, 'a'),
      run.attempt(open),
      run.settle(attempt),
      run.finish(open),
      run.post('/resolve', { sources: [] }),
    ]
    expect((await Promise.all(late)).map(outcome)).toEqual(late.map(() => [code]))
    expect(outcome(await run.finish(done, 'done'))).toBe('ok')
    expect(outcome(await (await project.newRun()).gate([done]))).toEqual(fromOtherRun)
    expect(success(await run.discard(done)).discarded).toEqual([done])
  })

  test('a halt overrides an end, and an end does not undo a halt', async () => {
    const { run } = await world()
    for (const action of ['end', 'halt']) await run.post(`/${action}`)
    expect(success(await run.post('/end')).run.status).toBe('halted')
  })

  test('a discard that names a step of another run changes nothing', async () => {
    const { project, run } = await world()
    const foreign = await (await project.newRun()).step('foreign')
    const own = await run.step('own', [], [foreign])
    expect(outcome(await run.discard(own, foreign))).toBe('not_found')
    expect(outcome(await run.gate([], { step: foreign }))).toBe('not_found')
    expect(outcome(await run.gate([own]))).toBe('allow')
  })

  test('a new epoch outdates every earlier step, and no later one', async () => {
    const { project, run } = await world()
    const [done, open] = [await run.step('done', ['a']), await run.start('open')]
    expect(success(await project.post('/epoch')).project.epoch).toBe(2)
    expect(redoOf(await run.gate('all'))).toEqual(['done', 'open'])
    expect([outcome(await run.gate([done])), outcome(await run.read(open, 'a'))]).toEqual([
      ['epoch_changed'],
      ['epoch_changed'],
    ])
    expect(outcome(await run.gate([await run.step('new', ['a'])]))).toBe('allow')
  })

  test('an archived project takes no run and allows nothing, until it is active again', async () => {
    const { project, run } = await world()
    const step = await run.step('draft', ['a'])
    await project.put({ status: 'archived' })
    expect(outcome(await project.post('/runs', { actor: 'bob' }))).toEqual(['project_archived'])
    expect((await project.put({ mode: 'enforce' })).project.status).toBe('archived')
    const answer = await run.gate([step])
    expect([outcome(answer), redoOf(answer)]).toEqual([['project_archived'], []])
    await project.put({ status: 'active' })
    expect(outcome(await run.gate([step]))).toBe('allow')
  })

  test('a revocation holds until the last one of its kind is lifted, in its project alone', async () => {
    const [{ gateway, project, run }, neighbour] = [await world(), await world()]
    const step = await run.step('draft', ['a'])
    for (const [target, reason] of [
      [{ source: source('a') }, 'source_revoked a'],
      [{ actor: 'alice' }, 'actor_revoked'],
    ]) {
      for (let times = 0; times < 2; times++) await project.post('/revocations', target)
      expect(outcome(await neighbour.run.gate([await neighbour.run.step('draft', ['a'])]))).toBe('allow')
      for (const { id } of success(await project.get('/revocations')).revocations) {
        expect(outcome(await gateway.call('DELETE', `${neighbour.project.path}/revocations/${id}`))).toBe('not_found')
        expect(outcome(await run.gate([step]))).toEqual([reason])
        expect((await gateway.call('DELETE', `${project.path}/revocations/${id}`)).status).toBe(204)
      }
      expect(outcome(await run.gate([step]))).toBe('allow')
    }
  })

  test('a decision is stored as it was answered, and no other project sees it', async () => {
    const [{ project, run, shelf }, neighbour] = [await world(), await world()]
    const started = success(await run.tryStart('draft'))
    await run.read(started.step.id, 'a')
    shelf.put('a', 'edited')
    const decisions = [started.decision, (await run.gate('all')).body.decision]
    expect(success(await project.get('/decisions'))).toEqual({ decisions, next: null })
    expect(success(await project.get(`/decisions/${decisions[1].id}`)).decision).toEqual(decisions[1])
    expect(outcome(await neighbour.project.get(`/decisions/${decisions[1].id}`))).toBe('not_found')
  })
})
