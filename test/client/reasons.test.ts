import { expect, test } from 'vitest'
import { isDenied, isNotFound } from '#built/client/index.js'
import { because, doc, worlds } from './world.js'

const world = worlds('remote')

test('filter says why it dropped each handle', async () => {
  const { run, shelf, summarise } = await world()
  shelf.put('c', 'gamma')
  const [a, b, c] = [await summarise('a'), await summarise('b'), await summarise('c')]
  const edited = { ...b, value: 'edited' }
  shelf.put('a', 'changed')
  shelf.put('c', { text: 'gamma', only: [] })
  expect(await run.filter([c, b, edited, a])).toMatchObject({
    fresh: [b],
    dropped: [c, edited, a],
    reasons: [
      [{ code: 'source_forbidden', source: doc('c') }],
      [{ code: 'output_mismatch' }],
      [{ code: 'source_changed', source: doc('a') }],
    ],
  })
})

async function guessing() {
  const context = await world()
  context.shelf.put('hidden', { text: 'secret', only: [] })
  return { ...context, step: await context.run.start('tool', { uses: [], reportNotFound: true }) }
}

test('with reportNotFound, a hidden source and a missing one throw the same plain error', async () => {
  const { run, step } = await guessing()
  const errors = await Promise.all(
    [
      step.read(doc('hidden')),
      step.read(doc('made up')),
      step.call({ prompt: 'p' }, (attempt) => attempt.evidence(doc('a'))),
      step.within(() => run.step('inner', { uses: [] }, (inner) => inner.read([doc('a'), doc('hidden')]))),
    ].map((work) => work.catch((error) => error)),
  )
  for (const error of errors) {
    expect([isNotFound(error), isDenied(error), error.message, error.cause]).toEqual([
      true,
      false,
      'Not found.',
      undefined,
    ])
    expect({ ...error }).toEqual({ name: 'NotFoundError', code: 'source_not_found' })
  }
  expect(await run.use(await step.finish('done'))).toBe('done')
})

test('with reportNotFound, what is rejected tells nothing either', async () => {
  const { step, shelf } = await guessing()
  const sources = [doc('hidden'), doc('made up')]
  const rejected = sources.map((source) => ({ code: 'source_missing', source, detail: 'Not found.' }))
  expect((await step.read(sources, { partial: true })).rejected).toEqual(rejected)
  expect((await step.resolve({ sources })).rejected).toEqual(rejected)
  shelf.found = { candidates: [{ id: 'hidden' }] }
  expect((await step.resolve({ provider: 'docs', goal: 'secret' })).rejected).toEqual([])
})

test('reportNotFound softens no outage and no gate', async () => {
  const { step, shelf, connectAgain } = await guessing()
  await step.read(doc('a'))
  shelf.pages.delete('a')
  await expect(step.call({ prompt: 'p' }, expect.unreachable)).rejects.toMatchObject(because('source_missing'))
  shelf.put('down', { status: 'unavailable' })
  const run = await connectAgain({ retries: 0 }).run({ actor: 'alice' })
  const work = run.step('tool', { uses: [], reportNotFound: true }, (it) => it.read([doc('made up'), doc('down')]))
  await expect(work).rejects.toMatchObject(because('provider_unavailable'))
})
