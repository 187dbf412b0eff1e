// Text can leave a step that has no output: by its error, a stream or a variable.
import { writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { because, doc, worlds } from './world.js'

const world = worlds('remote')

const throwing = (see) => async (step) => {
  await see(step)
  throw new Error('It quotes a.')
}
const reads = (step) => step.read(doc('a'))
const resolves = (step) => step.resolve({ sources: [doc('a')] })
const failing = (run, see, uses = []) => run.step('inner', { uses }, throwing(see)).catch(({ message }) => message)

const ways: Record<string, (context: any) => unknown> = {
  'the error of a step that read it': ({ run }) => failing(run, reads),
  'the error of a step that resolved it': ({ run }) => failing(run, resolves),
  'the error of a step that used it': ({ run, a }) => failing(run, () => {}, [a]),
  "the error of another run's step": ({ other }) => failing(other, reads),
  'an error from two steps down': ({ run, other }) =>
    failing(run, () => other.step('deep', { uses: [] }, throwing(reads))),
  'a step that is still open': async ({ run }) => resolves(await run.start('inner', { uses: [] })),
  'a step that was started elsewhere': ({ elsewhere }) => reads(elsewhere),
}

test.each(Object.keys(ways))('a step has the lineage of %s', async (name) => {
  const { run, client, shelf, summarise } = await world()
  const [a, other] = [await summarise('a'), await client.run({ actor: 'alice' })]
  const elsewhere = await run.start('elsewhere', { uses: [] })
  const handle = await run.step('outer', { uses: [] }, () => ways[name]({ run, other, a, elsewhere }))
  await run.use(handle)
  shelf.put('a', 'changed')
  await expect(run.use(handle)).rejects.toMatchObject(because('source_changed'))
})

test.each([
  ['a model call', ({ step }) => step.call({ prompt: 'p' }, expect.unreachable)],
  ['a gate', ({ step }) => step.gate([])],
  ['a filter', ({ step }) => step.filter([])],
  ['the next inner step', ({ run }) => run.step('publish', { uses: [] }, expect.unreachable)],
])('after an inner step has failed on a stale source, %s is denied', async (_name, consume) => {
  const { run, shelf } = await world()
  const step = await run.start('outer', { uses: [] })
  await step.within(async () => {
    await failing(run, (inner) => resolves(inner).then(() => shelf.put('a', 'changed')))
    await expect(consume({ step, run })).rejects.toMatchObject(because('source_changed'))
  })
})

test('a failed step keeps the lineage of an inner one that was stale already', async () => {
  const { run, client, shelf } = await world()
  const other = await client.run({ actor: 'alice' })
  await failing(run, () => failing(other, (inner) => reads(inner).then(() => shelf.put('a', 'changed'))))
  await expect(run.gate('all')).rejects.toMatchObject(because('source_changed'))
})

test('a step inherits what a body two levels out is handed while it runs', async () => {
  const { run, shelf } = await world()
  const work = run.step('outer', { uses: [] }, (outer) =>
    run.step('middle', { uses: [] }, async () => {
      await reads(outer)
      shelf.put('a', 'changed')
      await run.step('publish', { uses: [] }, expect.unreachable)
    }),
  )
  await expect(work).rejects.toMatchObject(because('source_changed'))
})

test('after a repair the outer step goes on without the denied inner one', async () => {
  const { run, shelf } = await world()
  const draft = (meanwhile) =>
    run.step('draft', { uses: [] }, async (step) => {
      const { text } = await reads(step)
      meanwhile()
      return step.call({ prompt: text }, () => text)
    })
  const handle = await run.step('outer', { uses: [] }, async () => {
    await run.repair(await draft(() => shelf.put('a', 'changed')).catch((denial) => denial))
    return (await draft(() => {})).value
  })
  expect(await run.use(handle)).toBe('changed')
})

test('the edit of an inner step that then failed does not stop the outer one', async () => {
  const { run, file } = await world()
  const handle = await run.step('outer', { uses: [] }, async (step) => {
    await step.read(file.source)
    await failing(run, (inner) => inner.write(file.source, 'second', () => writeFileSync(file.path, 'second')))
    return (await run.step('next', { uses: [] }, () => 'done')).value
  })
  expect(await run.use(handle)).toBe('done')
})

test.each([1, 1500])(
  "'all' covers the last of %i candidates of a step that failed after it was forbidden",
  async (count) => {
    const { run, shelf } = await world()
    const ids = Array.from({ length: count }, (_, index) => `page-${index}`)
    for (const id of ids) shelf.put(id, id)
    await failing(run, async (step) => {
      await step.resolve({ sources: ids.map(doc) })
      shelf.put(ids.at(-1)!, { text: 'hidden', only: [] })
    })
    const { decision } = await run.gate('all').catch((denial) => denial)
    expect(decision).toMatchObject({ checkedSources: count, reasons: [{ code: 'source_forbidden' }] })
  },
)

test('a failure that could not be reported is reported before the next gate that covers it', async () => {
  const { connectAgain, shelf } = await world()
  let isDown = false
  const run = await connectAgain({ retries: 0, fetch: (request) => (isDown ? Promise.reject() : fetch(request)) }).run({
    actor: 'alice',
  })
  await failing(run, async (step) => {
    await resolves(step)
    isDown = true
  })
  isDown = false
  shelf.put('a', 'changed')
  await expect(run.gate('all')).rejects.toMatchObject(because('source_changed'))
})

test("so is the failure of another client's inner step, before the outer step's output is bound", async () => {
  const { connectAgain, run, shelf } = await world()
  let isDown = false
  const flaky = connectAgain({ retries: 0, fetch: (request) => (isDown ? Promise.reject() : fetch(request)) })
  const other = await flaky.run({ actor: 'alice' })
  const outer = await run.step('outer', { uses: [] }, async () => {
    await failing(other, async (step) => {
      await resolves(step)
      isDown = true
    })
    isDown = false
  })
  shelf.put('a', 'changed')
  await expect(run.use(outer)).rejects.toMatchObject(because('source_changed'))
})

test('flush records the candidates of a step that then never ends', async () => {
  const { run, shelf } = await world()
  const step = await run.start('crashes', { uses: [] })
  await resolves(step)
  await step.flush()
  const use = { stepId: step.id, unfinished: true }
  expect((await run.gate([use])).checkedSources).toBe(1)
  shelf.put('a', 'changed')
  await expect(run.gate([use])).rejects.toMatchObject(because('source_changed'))
})

test('a step has the lineage of one whose `within` it calls', async () => {
  const { run, shelf } = await world()
  const elsewhere = await run.start('elsewhere', { uses: [] })
  const handle = await run.step('outer', { uses: [] }, () => elsewhere.within(() => reads(elsewhere)))
  shelf.put('a', 'changed')
  await expect(run.use(handle)).rejects.toMatchObject(because('source_changed'))
})

test.each([
  ['its model call', (step) => step.call({ prompt: 'p' }, () => 'sent')],
  ['its output', (step) => step.finish('It quotes a.')],
  ['a step in its `within`', (step, run) => step.within(() => run.step('publish', { uses: [] }, () => 'sent'))],
])('a step that was started elsewhere has the lineage of the body that makes %s', async (_name, consume) => {
  const { run, shelf } = await world()
  const elsewhere = await run.start('elsewhere', { uses: [] })
  const step = await run.start('reader', { uses: [] })
  await reads(step)
  shelf.put('a', 'changed')
  await expect(step.within(() => consume(elsewhere, run))).rejects.toMatchObject(because('source_changed'))
})

test('a step has the later candidates of an open step that an inner one left behind', async () => {
  const { run, shelf } = await world()
  const handle = await run.step('outer', { uses: [] }, async () => {
    let goOn: (value?: unknown) => void
    let found: Promise<unknown>
    await run.step('inner', { uses: [] }, async () => {
      const left = await run.start('left', { uses: [] })
      found = left.within(() => new Promise((wake) => (goOn = wake)).then(() => resolves(left)))
    })
    goOn!()
    return found!
  })
  shelf.put('a', 'changed')
  await expect(run.use(handle)).rejects.toMatchObject(because('source_changed'))
})

test('a branch that goes on after its step has failed still has what that step read', async () => {
  const { run, shelf } = await world()
  let goOn: (value?: unknown) => void
  let branch: Promise<unknown>
  await failing(run, async (step) => {
    await reads(step)
    branch = new Promise((wake) => (goOn = wake)).then(() => run.step('publish', { uses: [] }, () => 'sent'))
  })
  shelf.put('a', 'changed')
  goOn!()
  await expect(branch!).rejects.toMatchObject(because('source_changed'))
})

test('a step with one read and one call takes five requests', async () => {
  const { connectAgain } = await world()
  const sent: string[] = []
  const counting = (request: Request) => sent.push(request.url.split('/').at(-1)!) && fetch(request)
  const run = await connectAgain({ fetch: counting }).run({ actor: 'alice' })
  await run.step('plain', { uses: [] }, async (step) => step.call({ prompt: await reads(step) }, () => 'answer'))
  expect(sent.slice(1)).toEqual(['steps', 'read', 'attempts', 'settle', 'finish'])
})
