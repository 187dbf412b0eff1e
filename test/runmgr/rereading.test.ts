import { expect, test } from 'vitest'
import { outcome, redoOf, source, success } from '../support/project.js'
import { onBothStores, type World } from '../support/suite.js'

const REREAD = { onChange: 'reread' }

/** A turn of a chat that includes the current version of all that has changed. */
async function turn({ run }: Pick<World, 'run'>, uses: string[], name = 'turn') {
  const { step, decision } = success(await run.tryStart(name, uses, REREAD))
  const items = await run.items(...decision.notices.map((notice) => notice.source))
  await run.settle(success(await run.attempt(step.id, items)).attempt.id)
  success(await run.finish(step.id))
  return step.id
}

onBothStores('rereading', (world) => {
  async function changed() {
    const made = await world()
    const old = await made.run.step('old', ['a', 'b'])
    made.shelf.put('a', 'edited')
    return { ...made, old }
  }

  test('a step that has caught up hides the old version only from a gate that comes through it', async () => {
    const made = await changed()
    const { project, run, old } = made
    const answer = await turn(made, [old])
    expect(success(await project.get(`/steps/${answer}`)).step.onChange).toBe('reread')
    expect(success(await run.gate([answer])).decision.excused).toEqual([{ source: source('a'), by: 'reread' }])
    for (const uses of [[old], [answer, old], 'all'])
      expect(outcome(await run.gate(uses))).toEqual(['source_changed a'])
    expect((await run.filter([old, answer])).body.results.map(({ fresh }) => fresh)).toEqual([false, true])
  })

  test('the next turn must reread too, and one that changes again fails on its own version', async () => {
    const made = await changed()
    const { run, shelf, old } = made
    const first = await turn(made, [old], 'first')
    expect(outcome(await run.attempt(await run.start('lazy', [first], REREAD)))).toEqual(['source_changed a'])
    const second = await turn(made, [first], 'second')
    shelf.put('a', 'edited again')
    expect(redoOf(await run.gate([second]))).toEqual(['second'])
  })

  test('rights and deletions count for all that lies behind it', async () => {
    const made = await changed()
    const { run, shelf, old } = made
    const answer = await turn(made, [old])
    shelf.put('b', { text: 'second page', only: ['bob'] })
    shelf.pages.delete('a')
    expect(outcome(await run.tryStart('turn', [answer], REREAD))).toEqual(['source_forbidden b', 'source_missing a'])
    const denial = await run.gate([answer])
    expect([outcome(denial), redoOf(denial)]).toEqual([
      ['source_forbidden b', 'source_missing a'],
      ['old', 'turn'],
    ])
  })

  test("another actor's old version is neither admitted nor excused", async () => {
    const made = await changed()
    const { project, old } = made
    const [bob, alice] = [await project.newRun('bob'), await project.newRun('alice')]
    const answer = await turn({ run: alice }, [old])
    expect(outcome(await bob.tryStart('turn', [old], REREAD))).toEqual(['source_changed a'])
    expect(outcome(await bob.gate([answer]))).toEqual(['source_changed a'])
  })

  test.each(['failed', 'unknown', undefined])('a call that ends as %s is no catching up', async (delivery) => {
    const { run, old } = await changed()
    const step = await run.start('turn', [old], REREAD)
    const { id } = success(await run.attempt(step, await run.items('a'))).attempt
    if (delivery) await run.settle(id, delivery)
    expect(outcome(await run.gate([{ step, unfinished: true }]))).toEqual(['source_changed a'])
  })

  test('a part of the source, or a call from before the change, is no catching up', async () => {
    const { run, shelf } = await world()
    const old = await run.step('old', ['a'])
    const [early, partial] = [await run.start('early', [old], REREAD), await run.start('partial', [old], REREAD)]
    await run.settle(success(await run.attempt(early)).attempt.id)
    shelf.put('a', 'edited')
    expect(outcome(await run.attempt(early, await run.items('a')))).toEqual(['source_changed a'])
    await run.read(partial, 'a')
    expect(outcome(await run.attempt(partial, await run.items({ ...source('a'), quote: 'edit' })))).toEqual([
      'source_changed a',
    ])
  })

  test('a step that catches up while a gate waits does not excuse a version that the gate has not compared', async () => {
    const { run, shelf, old } = await changed()
    const step = await run.start('turn', [old], REREAD)
    shelf.intercept = async (_, __, request) => {
      shelf.intercept = undefined
      await run.settle(success(await run.attempt(step, await run.items('a'))).attempt.id)
      shelf.put('a', 'edited again')
      return { sources: request.sources.map(({ id }) => shelf.answer(id, 'alice')) }
    }
    expect(outcome(await run.gate([{ step, unfinished: true }]))).toEqual(['source_changed a'])
  })

  test('an outage beside a change is retryable, and the change stays a notice', async () => {
    const { run, shelf, old } = await changed()
    shelf.put('b', { status: 'unavailable' })
    const denial = await run.tryStart('turn', [old], REREAD)
    expect([denial.status, outcome(denial), denial.body.decision.notices.length]).toEqual([
      503,
      ['provider_unavailable b'],
      1,
    ])
  })

  test('a filter can ask what a rereading step would start on', async () => {
    const { run, shelf, old } = await changed()
    const hidden = await run.step('hidden', ['c'])
    shelf.put('c', { text: 'third page', only: ['bob'] })
    const { results } = success(await run.filter([old, hidden], REREAD))
    expect(results.map(({ fresh, notices }) => [fresh, notices.map((notice) => notice.source.id)])).toEqual([
      [true, ['a']],
      [false, []],
    ])
    expect(outcome(await run.filter([old], { ...REREAD, step: await run.start('open') }))).toBe('invalid_request')
  })

  test('it is for prompts alone, and a part of what makes a start the same', async () => {
    const { run } = await world()
    const refused = await run.tryStart('publish', [], { ...REREAD, consumer: 'tool' })
    expect([refused.status, refused.body.detail]).toEqual([400, expect.stringContaining('onChange')])
    await run.start('turn', [], { id: 'turn' })
    expect(outcome(await run.tryStart('turn', [], { id: 'turn', onChange: 'deny' }))).toBe('allow')
    expect(outcome(await run.tryStart('turn', [], { id: 'turn', ...REREAD }))).toBe('id_conflict')
  })
})

onBothStores(
  'rereading beside a silent provider',
  (world) =>
    test('a conversation that has caught up is told to retry, and not to start again', async () => {
      const made = await world()
      const { run, shelf } = made
      const old = await run.step('old', ['a', { provider: 'feed', id: 'b' }])
      shelf.put('a', 'edited')
      const answer = await turn(made, [old])
      shelf.intercept = (reply, _, { sources }) => (sources[0].id === 'b' ? null : reply)
      const denial = await run.gate([answer])
      expect([denial.status, redoOf(denial)]).toEqual([503, []])
    }),
  { deadlineMs: 1000 },
)
