// Each test takes source `a` into a step by a side door, then changes `a`.
import { writeFileSync } from 'node:fs'
import { expect, onTestFinished, test, vi } from 'vitest'
import { isDenied } from '#built/client/index.js'
import { because, doc, worlds } from './world.js'

const world = worlds('remote')

const sideDoors: Record<string, (context: any) => unknown> = {
  'run.use': ({ run, a }) => run.use(a),
  'run.filter': ({ run, a }) => run.filter([a]),
  "run.gate('all')": ({ run }) => run.gate('all'),
  'a second object for the run': async ({ client, run, a }) =>
    (await client.run({ id: run.id, actor: 'alice' })).use(a),
  'a second client': async ({ connectAgain, run, a }) =>
    (await connectAgain().run({ id: run.id, actor: 'alice' })).use(a),
  "another run's use": ({ other, a }) => other.use(a),
  "another run's filter": ({ other, a }) => other.filter([a]),
  'a nested step': ({ run, a }) => run.step('inner', { uses: [a] }, () => a.value),
  "another run's step": ({ other }) => other.step('inner', { uses: [] }, (inner) => inner.read(doc('a'))),
  'a timer': ({ run, a }) => new Promise((done) => setTimeout(() => done(run.use(a)))),
  'a candidate, and a call that lists nothing': async ({ step, shelf }) => {
    shelf.found = { candidates: [{ id: 'a' }] }
    const { items } = await step.resolve({ provider: 'docs', goal: 'a' })
    return step.call({ prompt: items[0].text }, () => 'answer')
  },
  'a candidate, and no call': ({ step }) => step.resolve({ sources: [doc('a')] }),
  evidence: async ({ step, shelf }) => {
    shelf.found = { candidates: [], references: [{ id: 'a' }] }
    await step.resolve({ provider: 'docs', goal: 'b' })
    return step.call({ prompt: 'p' }, (attempt) => attempt.evidence(doc('a')))
  },
}

test.each(Object.keys(sideDoors))('through %s', async (name) => {
  const context = await world()
  const { run, client, shelf, summarise } = context
  const [a, other] = [await summarise('a'), await client.run({ actor: 'alice' })]
  const handle = await run.step('outer', { uses: [] }, (step) => sideDoors[name]({ ...context, a, other, step }))
  await run.use(handle)
  shelf.put('a', 'changed')
  await expect(run.use(handle)).rejects.toMatchObject(because('source_changed'))
})

test.each([
  ['read', (step) => step.read(doc('a'))],
  ['resolved', (step) => step.resolve({ sources: [doc('a')] })],
  ['used', (step, a) => step.use(a)],
  ["gated as 'all'", (step) => step.gate('all')],
])('a nested step inherits what the outer one has %s', async (_name, see) => {
  const { run, client, shelf, summarise } = await world()
  const [a, other] = [await summarise('a'), await client.run({ actor: 'alice' })]
  const { value: inner } = await run.step('outer', { uses: [] }, async (step) => {
    await see(step, a)
    return [await other.step('there', { uses: [] }, () => 1), await run.step('here', { uses: [] }, () => 2)]
  })
  expect((await other.filter(inner)).dropped).toEqual([])
  shelf.put('a', 'changed')
  expect((await other.filter(inner)).fresh).toEqual([])
})

test("a nested step has what it reads through the outer one, and does not start if the outer one's source is stale", async () => {
  const { run, shelf } = await world()
  let inner
  const work = run.step('outer', { uses: [] }, async (step) => {
    inner = await run.step('inner', { uses: [] }, () => step.read(doc('a')))
    shelf.put('a', 'changed')
    await run.step('publish', { uses: [] }, expect.unreachable)
  })
  await expect(work).rejects.toMatchObject(because('source_changed'))
  await expect(run.use(inner)).rejects.toMatchObject(because('source_changed'))
})

test("another run's use needs the rights of both actors", async () => {
  const { run, client, shelf, summarise } = await world()
  const [a, bobs] = [await summarise('a'), await client.run({ actor: 'bob' })]
  shelf.put('a', { text: 'alpha', only: ['alice'] })
  await expect(run.step('x', { uses: [] }, () => bobs.use(a))).rejects.toMatchObject(because('source_forbidden'))
  await expect(bobs.step('x', { uses: [] }, () => run.use(a))).rejects.toMatchObject(because('source_forbidden'))
})

test('no lineage is added by a parallel step, a candidate that was left out, or a use after the body', async () => {
  const { run, shelf, summarise } = await world()
  const a = await summarise('a')
  let late: () => void
  let lateUse: Promise<unknown>
  const [, apart] = await Promise.all([
    run.step('tainted', { uses: [] }, () => run.use(a)),
    run.step('apart', { uses: [] }, async (step) => {
      lateUse = new Promise<void>((go) => (late = go)).then(() => run.use(a))
      const { items } = await step.resolve({ sources: [doc('a'), doc('b')] })
      return step.call({ prompt: 'p', included: items.filter(({ id }) => id === 'b') }, () => 'answer')
    }),
  ])
  late!()
  await lateUse!
  shelf.put('a', 'changed')
  expect(await run.use(apart)).toBe('answer')
})

test("what a failed step resolved counts under 'all'", async () => {
  const { run, shelf } = await world()
  const work = run.step('fails', { uses: [] }, (step) =>
    step.resolve({ sources: [doc('a')] }).then(() => Promise.reject(7)),
  )
  await expect(work).rejects.toBe(7)
  shelf.put('a', 'changed')
  await expect(run.gate('all')).rejects.toMatchObject(because('source_changed'))
})

test('without AsyncLocalStorage, a use still joins the step', async () => {
  const { run, shelf, summarise, connection } = await world()
  const a = await summarise('a')
  const hidden = vi.spyOn(process, 'getBuiltinModule').mockReturnValue(undefined as never)
  onTestFinished(() => hidden.mockRestore())
  vi.resetModules()
  const { connect } = await import('#built/client/index.js')
  expect(hidden).toHaveBeenCalledWith('node:async_hooks')
  const bare = await connect(connection).run({ id: run.id, actor: 'alice' })
  const handles = await Promise.all([
    bare.step('use', { uses: [] }, () => bare.use(a)),
    bare.step('filter', { uses: [] }, () => bare.filter([a])),
  ])
  const later = await bare.step('later', { uses: [] }, () => 'clean')
  shelf.put('a', 'changed')
  expect((await run.filter([...handles, later])).fresh).toEqual([later])
})

test('a lost reply to any request makes no duplicate, and calls the model once', async () => {
  const { connectAgain, summarise } = await world()
  const a = await summarise('a')
  const answered = new Set<string>()
  const fetchLosingFirstReply = async (request: Request) => {
    const asked = request.url + (await request.clone().text())
    const response = await fetch(request)
    if (answered.has(asked)) return response
    answered.add(asked)
    throw new TypeError('connection reset')
  }
  const run = await connectAgain({ fetch: fetchLosingFirstReply }).run({ actor: 'alice' })
  const model = vi.fn(() => 'answer')
  const handle = await run.step('once', { uses: [a] }, async (step) =>
    step.call({ prompt: await step.read(doc('b')) }, model),
  )
  expect(await run.use(handle)).toBe('answer')
  expect([model.mock.calls.length, (await run.steps()).length]).toEqual([1, 1])
})

test.each(['/steps', '/attempts'])('when no reply to %s ever comes, nothing is left open', async (route) => {
  const { run, connectAgain, statuses } = await world()
  const lossy = (request: Request) =>
    fetch(request).then((reply) => (request.url.endsWith(route) ? Promise.reject() : reply))
  const same = await connectAgain({ fetch: lossy, retries: 0 }).run({ id: run.id, actor: 'alice' })
  const work = same.step('lost', { uses: [] }, (step) => step.call({ prompt: 'p' }, expect.unreachable))
  await expect(work).rejects.toMatchObject(because('gateway_unavailable'))
  expect(await statuses()).toEqual({ lost: 'failed' })
})

test('a wrong key is an error, and no denial', async () => {
  const { connectAgain } = await world()
  await expect(connectAgain({ key: 'wrong' }).run({ actor: 'alice' })).rejects.toMatchObject({
    code: 'unauthenticated',
    status: 401,
  })
})

test('in observe mode a gate that would deny passes, and the lineage is kept for later', async () => {
  const { run, shelf, summarise, setMode } = await world()
  const a = await summarise('a')
  shelf.put('a', 'changed')
  await setMode('observe')
  expect((await run.gate([a])).verdict).toBe('would_deny')
  const handle = await run.step('next', { uses: [a] }, (step) => step.call({ prompt: 'p' }, () => 'ran'))
  await setMode('enforce')
  await expect(run.use(handle)).rejects.toMatchObject(because('source_changed'))
})

test("a nested step is not stopped by the outer one's edit of what an earlier step read", async () => {
  const { run, file } = await world()
  const earlier = await run.step('read', { uses: [] }, (step) => step.read(file.source))
  const edit = await run.step('edit', { uses: [earlier] }, async (step) => {
    await step.write(file.source, 'second', () => writeFileSync(file.path, 'second'))
    return run.step('test it', { uses: [] }, () => 'passed')
  })
  expect(await run.use(edit.value)).toBe('passed')
  writeFileSync(file.path, 'foreign')
  await expect(run.use(edit.value)).rejects.toMatchObject(because('source_changed'))
})

test.each(['use', 'filter'])('a run.%s that outlasts the body around it is still decided', async (method) => {
  const { run, shelf, connectAgain, summarise } = await world()
  const a = await summarise('a')
  let bodyHasEnded: Promise<unknown>
  const slowGates = async (request: Request) => {
    if (/(gate|filter)$/.test(request.url)) await bodyHasEnded
    return fetch(request)
  }
  const slow = await connectAgain({ fetch: slowGates }).run({ id: run.id, actor: 'alice' })
  async function passesLate() {
    let late: Promise<boolean>
    bodyHasEnded = slow.step('quick', { uses: [] }, () => {
      late =
        method === 'use'
          ? slow.use(a).then(Boolean, (error) => !isDenied(error) && Promise.reject(error))
          : slow.filter([a]).then(({ fresh }) => fresh.length > 0)
    })
    await bodyHasEnded
    return late!
  }
  expect(await passesLate()).toBe(true)
  shelf.put('a', 'changed')
  expect(await passesLate()).toBe(false)
})
