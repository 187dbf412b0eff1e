import { expect, test } from 'vitest'
import { outcome, redoOf, sha256, source, success } from '../support/project.js'
import { onBothStores } from '../support/suite.js'

const named = (name: string, output = name) => ({ name, outputSha256: sha256(output) })

onBothStores('lineage', (world) => {
  test("'all' takes the steps so far, not later ones, and not those discarded before", async () => {
    const { run, shelf } = await world()
    await run.discard(await run.step('rolled back', ['a']))
    await run.step('kept', ['b'])
    const summary = await run.step('summary', [], 'all')
    await run.step('later', ['c'])
    shelf.put('a', 'edited')
    shelf.put('c', 'edited')
    expect(outcome(await run.gate([summary]))).toBe('allow')
    shelf.put('b', 'edited')
    expect(redoOf(await run.gate([summary]))).toEqual(['kept', 'summary'])
  })

  test('a summary of a turn that was rolled back is discarded with it, for other runs too', async () => {
    const { project, run } = await world()
    const turn = await run.step('turn', ['a'])
    const summary = await run.step('summary', [], 'all')
    const other = await project.newRun()
    const memory = await other.step('memory', [], [summary])
    for (let repeats = 0; repeats < 2; repeats++)
      expect(success(await run.discard(turn)).discarded).toEqual([turn, summary])
    const answer = await other.gate([memory])
    expect([outcome(answer), redoOf(answer), answer.body.decision.drop]).toEqual([
      ['output_discarded'],
      ['memory'],
      [summary],
    ])
  })

  test('what an open parent reads later counts, and parallel steps may form a cycle', async () => {
    const { run, shelf } = await world()
    const left = await run.start('left')
    const right = await run.start('right', 'all')
    success(await run.gate('all', { step: left }))
    await run.finish(right)
    await run.read(left, 'a')
    await run.finish(left)
    expect(outcome(await run.gate([right]))).toBe('allow')
    shelf.put('a', 'edited')
    expect(redoOf(await run.gate([right]))).toEqual(['left', 'right'])
  })

  test('redo puts a parent first, even one that started after its child', async () => {
    const { run, shelf } = await world()
    const child = await run.start('child')
    success(await run.gate([await run.step('parent', ['a'])], { step: child }))
    await run.finish(child)
    await run.step('grandchild', [], [child])
    await run.step('apart', ['b'])
    shelf.put('a', 'edited')
    expect(redoOf(await run.gate('all'))).toEqual(['parent', 'child', 'grandchild'])
  })

  test('a denied gate redoes its open step last, and adds nothing to it', async () => {
    const { run, shelf } = await world()
    const open = await run.start('open')
    const stale = await run.step('stale', ['a'])
    shelf.put('a', 'edited')
    expect(redoOf(await run.gate([stale], { step: open }))).toEqual(['stale', 'open'])
    await run.finish(open)
    expect(outcome(await run.gate([open]))).toBe('allow')
  })

  test('a lineage through other runs is followed to its end, by gate, discard and impact', async () => {
    const { project, run, shelf } = await world()
    const origin = await run.step('origin', ['a'])
    const other = await project.newRun()
    const bridge = await other.step('bridge', [], [origin])
    const digest = await other.step('digest', [], 'all')
    const back = await run.step('back', [], [digest])
    await run.step('apart', ['b'])
    shelf.put('a', 'edited')
    const answer = await run.gate([back])
    expect([redoOf(answer), answer.body.decision.drop]).toEqual([['origin', 'back'], [digest]])
    expect(answer.body.decision.reasons[0].steps).toEqual([origin])

    const firstPage = success(await project.get('/impact?provider=wiki&id=a&limit=3'))
    const lastPage = success(await project.get(`/impact?provider=wiki&id=a&limit=3&cursor=${firstPage.next}`))
    expect([...firstPage.steps, ...lastPage.steps].map(({ id }) => id)).toEqual([origin, bridge, digest, back])
    expect(lastPage.next).toBeNull()
    expect(success(await run.discard(origin)).discarded).toEqual([origin, back])
  })

  test('impact leaves out a turn that came after the holder was discarded', async () => {
    const { project, run } = await world()
    const holder = await run.step('holder', ['a'])
    await run.discard(holder)
    await run.step('later', [], 'all')
    expect(success(await project.get('/impact?provider=wiki&id=a')).steps.map(({ id }) => id)).toEqual([holder])
  })

  test('a name means the newest step that is not discarded, whatever its status', async () => {
    const { project, run } = await world()
    await run.step('draft')
    const retry = await run.start('draft')
    expect(outcome(await run.gate([named('draft')]))).toEqual(['output_unbound'])
    await project.post(`/steps/${retry}/finish`, { outcome: 'failed' })
    expect(outcome(await run.gate([named('draft')]))).toEqual(['output_unbound'])
    await run.discard(retry)
    expect(outcome(await run.gate([named('draft')]))).toBe('allow')
    expect(outcome(await run.gate([named('draft', 'edited')]))).toEqual(['output_mismatch'])
    expect(outcome(await (await project.newRun()).gate([named('draft')]))).toEqual(['provenance_unknown'])
  })

  test('a name is ambiguous while an overlapping step of that name stands', async () => {
    const { run } = await world()
    await run.step('draft')
    const crashed = await run.start('draft')
    const retry = await run.step('draft')
    const answer = await run.gate([named('draft')])
    expect([outcome(answer), answer.body.decision.redo.map(({ step }) => step)]).toEqual([
      ['output_ambiguous'],
      [crashed, retry],
    ])
    await run.discard(crashed)
    expect(outcome(await run.gate([named('draft')]))).toBe('allow')
  })

  test('an unbound step stops every gate that covers it; a failed attempt only keeps its sources', async () => {
    const { run, shelf } = await world()
    const recovered = await run.start('recovered')
    await run.settle(success(await run.attempt(recovered, await run.items('a'))).attempt.id, 'failed')
    expect(success(await run.finish(recovered)).step.status).toBe('succeeded')
    const lost = await run.start('lost')
    const child = await run.step('child', [], 'all')
    await run.attempt(lost)
    expect(success(await run.finish(lost)).step).toMatchObject({ status: 'unbound' })
    expect(outcome(await run.gate([child]))).toEqual(['attempt_unsettled'])
    shelf.put('a', 'edited')
    expect(outcome(await run.gate([recovered]))).toEqual(['source_changed a'])
  })

  test("a resume stops at another open step under 'all', not at its own", async () => {
    const { run } = await world()
    const own = await run.start('own')
    expect(outcome(await run.gate('all', { consumer: 'resume', step: own }))).toBe('allow')
    expect(outcome(await run.gate('all', { consumer: 'resume' }))).toEqual(['output_unbound'])
  })

  test('filter judges each use on its own, and adds the fresh ones to its step', async () => {
    const { run, shelf } = await world()
    const [gone, kept] = [await run.step('gone', ['a']), await run.step('kept', ['b'])]
    const derived = await run.step('derived', ['c'], [gone])
    const step = await run.start('answer')
    shelf.pages.delete('a')
    const { results, decision } = success(
      await run.filter([derived, kept, { step: kept, outputSha256: sha256('edited') }, 'nobody'], { step }),
    )
    expect(results.map(({ fresh, reasons }) => [fresh, ...reasons.map(({ code }) => code)])).toEqual([
      [false, 'source_missing'],
      [true],
      [false, 'output_mismatch'],
      [false, 'provenance_unknown'],
    ])
    expect(decision).toMatchObject({ verdict: 'allow', reasons: [] })
    expect(outcome(await run.filter([gone], { step }))).toBe('allow')
    shelf.put('b', 'edited')
    expect(outcome(await run.filter([], { step }))).toEqual(['source_changed b'])
  })

  test('an outage fails a whole filter, with no final reason beside it', async () => {
    const { run, shelf } = await world()
    const uses = [await run.step('gone', ['a']), await run.step('unknown', ['b'])]
    shelf.pages.delete('a')
    shelf.put('b', { status: 'unavailable' })
    expect(outcome(await run.filter(uses))).toEqual(['provider_unavailable b'])
  })

  test("a stale use's own edit excuses nothing in a filter", async () => {
    const { project, run, shelf } = await world()
    const reader = await run.step('reader', ['a'])
    const editor = await run.start('editor')
    await run.read(editor, 'a', 'b')
    success(await project.post(`/steps/${editor}/writes`, { source: source('a'), sourceHash: sha256('own edit') }))
    shelf.put('a', 'own edit')
    await run.finish(editor)
    const freshness = async () => success(await run.filter([reader, editor])).results.map(({ fresh }) => fresh)
    expect(await freshness()).toEqual([true, true])
    shelf.put('b', 'edited')
    expect(await freshness()).toEqual([false, false])
    expect(success(await run.filter([editor])).results[0].reasons).toMatchObject([{ source: source('b') }])
  })
})
