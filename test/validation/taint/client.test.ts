// Random programs pass text around in every way that the client claims to follow.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { isDenied } from '../../../src/client/index.js'
import { patience, runs } from '../settings.js'
import { anyFault, anySource, callModel, type Marked, openMarked, withoutOld } from './marked.js'

const kind = (...names: string[]) => fc.constantFrom(...names)

const { body: anyBody } = fc.letrec<any>((tie) => ({
  body: fc.array(tie('move'), { minLength: 1, maxLength: 4 }),
  inner: fc.record({ elsewhere: fc.boolean(), end: kind('return', 'throw', 'throw', 'stay open'), body: tie('body') }),
  move: fc.oneof(
    { maxDepth: 3, depthSize: 'small' },
    fc.record({
      do: kind('read', 'resolve', 'read by outer', 'use', 'filter', 'call', 'publish', 'strike'),
      source: anySource,
    }),
    fc.record({ do: kind('read', 'resolve'), source: anySource }),
    fc.record({ do: kind('nest'), steps: fc.array(tie('inner'), { minLength: 1, maxLength: 2 }) }),
  ),
}))

const anyProgram = fc.array(fc.record({ uses: kind('none', 'all', 'last'), fails: fc.boolean(), body: anyBody }), {
  minLength: 1,
  maxLength: 3,
})

/** A step that has read `a`, which is then struck, and steps that may reread. */
const anyRereadingProgram = fc
  .array(
    fc.record({
      uses: kind('all', 'last', 'last'),
      fails: fc.boolean(),
      rereads: fc.constantFrom(true, true, false),
      callsFirst: fc.boolean(),
      body: anyBody,
    }),
    { minLength: 1, maxLength: 3 },
  )
  .map((steps) => [
    {
      uses: 'none',
      body: [
        { do: 'read', source: 'a' },
        { do: 'strike', source: 'a' },
      ],
    },
    ...steps.map((step) => ({
      ...step,
      body: [...(step.callsFirst ? [{ do: 'call', source: 'a' }] : []), ...step.body],
    })),
  ])

class Quoting extends Error {}

/** Answers with the denials. A body and all the bodies in it share `text`, as they would a variable. */
async function play(client, sources: Marked, program) {
  const [run, other] = [await client.run({ actor: 'alice' }), await client.run({ actor: 'alice' })]
  const memories = {}
  for (const name of ['a', 'b', 'c']) {
    memories[name] = await other.step(
      'remember',
      { uses: [] },
      async (step) => (await step.read(sources.ref(name))).text,
    )
  }
  const denials: unknown[] = []
  const [rereading, told] = [new Set<string>(), new Set<string>()]
  const survive = (error) => {
    if (isDenied(error)) denials.push(error.decision.reasons)
    else if (!(error instanceof Quoting)) throw error
  }

  async function publish(uses, text: string[]) {
    const [consume, sent] = [sources.watch('an effect'), [...text]]
    await run.step('publish', { uses }, () => consume(sent))
  }

  async function nest({ elsewhere, end, body }, steps, text: string[]) {
    const home = elsewhere ? other : run
    if (end === 'stay open') {
      const step = await home.start('open', { uses: [] })
      return step.within(() => perform(body, [...steps, step], text))
    }
    await home.step('inner', { uses: [] }, async (step) => {
      await perform(body, [...steps, step], text)
      if (end === 'throw') throw new Quoting()
    })
  }

  async function perform(body, steps, text: string[]) {
    const step = steps.at(-1)
    for (const { do: move, source, steps: inner } of body) {
      const ref = sources.ref(source)
      if (move === 'read') text.push((await step.read(ref)).text)
      if (move === 'read by outer') text.push((await steps[0].read(ref)).text)
      if (move === 'resolve') text.push(...(await step.resolve({ sources: [ref] })).items.map((item) => item.text))
      if (move === 'use') text.push(await other.use(memories[source]))
      if (move === 'filter') text.push(...(await run.filter([memories[source]])).fresh.map(({ value }) => value))
      if (move === 'publish') await publish([], text)
      if (move === 'strike') sources.strike()
      if (move === 'nest') await Promise.all(inner.map((each) => nest(each, steps, text).catch(survive)))
      if (move === 'call' && (await callModel(sources, step, text, rereading.has(step.id)))) told.add(step.id)
    }
  }

  const done: { use: object; text: string[] }[] = []
  const transcript = () => done.flatMap(({ text }) => text)
  for (const { uses, fails, body, rereads } of program) {
    const last = uses === 'last' ? done.slice(-1) : []
    const text = uses === 'all' ? transcript() : last.flatMap((each) => each.text)
    let use: { stepId: string; unfinished: true } | undefined
    const onChange = rereads ? 'reread' : 'deny'
    const handle = await run
      .step('top', { uses: uses === 'all' ? uses : last.map((each) => each.use), onChange }, async (step) => {
        use = { stepId: step.id, unfinished: true }
        if (rereads) rereading.add(step.id)
        await perform(body, [step], text)
        if (fails) throw new Quoting()
      })
      .catch(survive)
    if (use) done.push({ use: handle ?? use, text: told.has(use.stepId) ? withoutOld(text) : text })
  }
  sources.strike()
  for (const { use, text } of done) await publish([use], text).catch(survive)
  await publish('all', transcript()).catch(survive)
  return denials
}

test('no old marker reaches a model or an effect, and with nothing changed nothing is denied', patience, async () => {
  const { client, newSources } = await openMarked()
  let stopped = 0
  const property = fc.asyncProperty(anyProgram, anyFault, async (program, fault) => {
    expect(await play(client, newSources(), program)).toEqual([])
    const sources = newSources(fault)
    stopped += (await play(client, sources, program)).length
    expect(sources.leaks).toEqual([])
  })
  await fc.assert(property, runs(25))
  expect(stopped).toBeGreaterThan(0)
})

test('with rereading an old marker reaches a model only beside the new one, and no effect', patience, async () => {
  const { client, newSources } = await openMarked()
  let reread = 0
  const property = fc.asyncProperty(anyRereadingProgram, anyFault, async (program, fault) => {
    expect(await play(client, newSources(), program)).toEqual([])
    const sources = newSources(fault)
    await play(client, sources, program)
    expect(sources.leaks).toEqual([])
    reread += sources.rereadCount
  })
  await fc.assert(property, runs(15))
  expect(reread).toBeGreaterThan(0)
})
