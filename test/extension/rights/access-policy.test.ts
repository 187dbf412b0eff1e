import { expect, test } from 'vitest'
import { defineProvider } from '../../../src/extension/index.js'
import { startGateway } from '../../support/gateway.js'
import { newProject } from '../../support/project.js'
import { scratchDir } from '../../support/scratch.js'
import { listen, openOne, patient } from '../support/reading.js'
import { worlds } from '../support/worlds.js'
import { echo, FORBIDDEN, fileOf, latch, moduleOf, policyServer, RETRYABLE } from './support.js'

const byModule = (hook: Parameters<typeof moduleOf>[0]) => ({ type: 'module', path: moduleOf(hook) })

test.each(['files', 'git', 'sqlite', 'web', 'mcp over http', 'http', 'defineProvider'])(
  '%s: a source is read only while the policy agrees',
  async (name) => {
    const world = await worlds[name]!()
    await world.put('a.md', 'text')
    let isAllowed = true
    const { see } = await openOne({ ...world.entry, access: byModule(({ ids }) => (isAllowed ? ids : [])) })
    expect(await see(['a.md', 'absent.md'])).toEqual(['text', 'source_missing'])
    isAllowed = false
    for (const content of [true, false])
      expect(await see(['a.md', 'absent.md'], { content })).toEqual([FORBIDDEN, FORBIDDEN])
  },
)

test('the policy is asked while the provider reads, and learns only who asks for what', async () => {
  const [asked, read, questions] = [latch(), latch(), [] as unknown[]]
  const provider = defineProvider({
    async recheck() {
      read.open()
      await asked.opened
      return { sources: [{ id: 'a', status: 'ok', text: 'text' }] }
    },
  })
  const access = byModule(async (question, { signal }) => {
    questions.push([question, signal instanceof AbortSignal])
    asked.open()
    await read.opened
    return question.ids
  })
  expect(await (await openOne({ ...provider, access })).see(['a'])).toEqual(['text'])
  expect(questions).toEqual([[{ project: 'default', actor: 'alice', provider: 'p', ids: ['a'] }, true]])
})

test("the provider's refusal stands, and so does the policy's while the origin is down", async () => {
  const { url, stop } = await listen((_, response) => response.writeHead(403).end())
  const { see } = await openOne({ type: 'web', url, access: byModule(() => ['a']) })
  expect(await see(['a', 'b'])).toEqual([FORBIDDEN, FORBIDDEN])
  await stop()
  expect(await see(['a', 'b'])).toEqual([RETRYABLE, FORBIDDEN])
})

test("a policy's consent does not confirm the right to a missing source, and its refusal takes that away", async () => {
  const access = byModule(({ actor, ids }) => (actor === 'alice' ? ids : []))
  const [hidden] = await (await openOne({ ...echo().provider, access })).read(['gone'])
  expect([hidden.code, hidden.isRightConfirmed]).toEqual(['source_missing', undefined])
  const { read } = await openOne({ type: 'files', root: scratchDir(), access })
  expect(await read(['gone'])).toMatchObject([{ code: 'source_missing', isRightConfirmed: true }])
  expect(await read(['gone'], { actor: 'bob' })).toEqual([{ ok: false, code: FORBIDDEN, detail: expect.any(String) }])
})

test.each<[string, (question: any) => unknown]>([
  ['throws', () => Promise.reject(new Error('SECRET'))],
  ['returns nothing', () => {}],
  ['returns flags', ({ ids }) => ids.map(() => true)],
  ['returns a text', ({ ids }) => ids.join()],
  ['adds an id', ({ ids }) => ids.push('SECRET') && ids],
])('a module that %s is an outage, which does not tell what exists', async (_, hook) => {
  const readings = await (await openOne({ ...echo().provider, access: byModule(hook) })).read(['a', 'gone'])
  expect(readings).toMatchObject([{ code: RETRYABLE }, { code: RETRYABLE }])
  expect(JSON.stringify(readings)).not.toContain('SECRET')
})

test('a silent policy runs into the deadline', async () => {
  const controller = new AbortController()
  const access = byModule(() => new Promise(() => setImmediate(() => controller.abort())))
  const { see } = await openOne({ ...echo().provider, access })
  expect(await see(['a'], { signal: controller.signal })).toEqual(['deadline_exceeded'])
})

test('a module that exports no function is a mistake in the configuration', async () => {
  const access = { type: 'module', path: fileOf('export default {}', 'rights.mjs') }
  await expect(openOne({ ...echo().provider, access })).rejects.toThrow('providers.p.access.path exports no function')
})

test('a search names nothing that the policy refuses, and fails if it gives no decision', async () => {
  const { access, state } = await policyServer((_, id) => ({ decision: id.startsWith('open') }))
  const resolve = () => ({ candidates: [{ id: 'hr' }, { id: 'open1' }], references: [{ id: 'pay' }, { id: 'open2' }] })
  const { search } = await openOne({ ...echo().provider, resolve, access })
  expect(await search('goal', 'alice', 1)).toMatchObject({
    candidates: [{ id: 'open1' }],
    references: [{ id: 'open2' }],
  })
  const root = scratchDir({ hr: 'bonus bonus bonus', open: 'A bonus is paid once in a year.' })
  const files = await openOne({ type: 'files', root, access })
  expect(await files.search('bonus', 'alice', 1)).toMatchObject({ candidates: [{ id: 'open' }] })
  state.decide = () => ({})
  expect(await search('goal')).toMatchObject({ code: RETRYABLE })
})

test('authzen: the request is as configured, in batches, and each decision goes to its id', async () => {
  const { url, state } = await policyServer((actor, id) => ({ decision: actor === 'alice' && id !== 'b' }))
  const names = { action: 'view', subjectType: 'person', resourceType: 'page' }
  const access = { type: 'authzen', url: `${url}/pdp/`, ...names, batchSize: 2, token: 't', headers: { 'X-Tenant': 1 } }
  const { see } = await openOne({ ...echo().provider, access })
  expect(await see(['a', 'b', 'c'])).toEqual(['a', FORBIDDEN, 'c'])
  expect(state.requests).toHaveLength(2)
  expect(state.requests).toContainEqual({
    path: '/pdp/access/v1/evaluations',
    headers: expect.objectContaining({
      authorization: 'Bearer t',
      'x-tenant': '1',
      'content-type': 'application/json',
    }),
    body: {
      subject: { type: 'person', id: 'alice' },
      action: { name: 'view' },
      context: { project: 'default' },
      evaluations: [{ resource: { type: 'page', id: 'c' } }],
    },
  })
  expect(await see(['a'], { actor: 'bob' })).toEqual([FORBIDDEN])
})

test('authzen: the actors of one gate share a request, each with its own decisions, and two gates do not', async () => {
  const { access, state } = await policyServer((actor, id) => ({ decision: actor.startsWith(id) }))
  const { see } = await openOne({ ...echo().provider, access })
  const gate = (signal = patient()) => Promise.all(['alice', 'bob'].map((actor) => see(['a', 'b'], { actor, signal })))
  const expected = [
    ['a', FORBIDDEN],
    [FORBIDDEN, 'b'],
  ]
  const signal = patient()
  expect(await Promise.all([gate(signal), gate()])).toEqual([expected, expected])
  expect(state.requests).toHaveLength(2)
  state.decide = () => ({ decision: false })
  expect((await gate(signal)).flat()).toEqual(Array(4).fill(FORBIDDEN))
})

test.each([
  [{ decision: true, context: { reason: 'owner' } }, 'a'],
  [{ decision: false, context: { reason_user: 'No' } }, FORBIDDEN],
  [{ decision: false, context: { error: { status: 500 } } }, RETRYABLE],
  [{ decision: true, context: { error: 'failed' } }, RETRYABLE],
  [{ decision: 'true' }, RETRYABLE],
  [{}, RETRYABLE],
  [null, RETRYABLE],
])('authzen: the evaluation %j gives %s', async (evaluation, seen) => {
  const { access } = await policyServer((_, id) => (id === 'a' ? evaluation : { decision: true }))
  expect(await (await openOne({ ...echo().provider, access })).see(['a', 'b'])).toEqual([seen, 'b'])
})

const allowing = (count: number) => JSON.stringify({ evaluations: Array(count).fill({ decision: true }) })

test.each<[string, number, object, string]>([
  ['too few evaluations', 200, {}, allowing(1)],
  ['too many evaluations', 200, {}, allowing(3)],
  ['one decision', 200, {}, '{"decision":true}'],
  ['no JSON', 200, {}, 'SECRET'],
  ["a cache's copy", 200, { age: '600' }, allowing(2)],
  ['status 403', 403, {}, allowing(2)],
  ['a redirect', 307, { location: '/elsewhere' }, allowing(2)],
])('authzen: a reply with %s is an outage of the policy server', async (_, status, headers, body) => {
  const { access, state } = await policyServer(() => ({}))
  state.reply = (response) => response.writeHead(status, headers).end(body)
  const outage = {
    code: expect.stringMatching(/^provider_(unavailable|invalid)$/),
    detail: expect.stringMatching(/^(?!.*SECRET).*policy server/),
  }
  expect(await (await openOne({ ...echo().provider, access })).read(['a', 'gone'])).toMatchObject([outage, outage])
  expect(state.requests).toHaveLength(1)
})

test('authzen: a server that throttles is left alone', async () => {
  const { access, state } = await policyServer(() => ({}))
  state.reply = (response) => response.writeHead(429, { 'retry-after': '60' }).end()
  const { read } = await openOne({ ...echo().provider, access })
  for (const actor of ['alice', 'bob'])
    expect(await read(['a'], { actor })).toMatchObject([{ code: RETRYABLE, retryAfterMs: expect.any(Number) }])
  expect(state.requests).toHaveLength(1)
})

test("an access file's refusal stands while the origin is down", async () => {
  const { url, stop } = await listen(() => {})
  await stop()
  const { see } = await openOne({ type: 'web', url, access: fileOf('alice: [a]') })
  expect(await see(['a', 'b'])).toEqual([RETRYABLE, FORBIDDEN])
})

test.each([
  ['a file', () => fileOf('alice: [a]')],
  ['a module', () => byModule(() => ['a'])],
])('the refusal of %s stands when the origin runs into the deadline', async (_, access) => {
  const controller = new AbortController()
  const provider = defineProvider({ recheck: () => new Promise<never>(() => setImmediate(() => controller.abort())) })
  const { see } = await openOne({ ...provider, access: access() })
  expect(await see(['a', 'b'], { signal: controller.signal })).toEqual(['deadline_exceeded', FORBIDDEN])
})

test("the origin's refusal stands while the policy gives no decision", async () => {
  const { access, state, stop } = await policyServer(() => ({}))
  const provider = defineProvider({
    recheck: () => ({
      sources: [
        { id: 'gone', status: 'missing' },
        { id: 'hr', status: 'forbidden' },
      ],
    }),
  })
  const { see } = await openOne({ ...provider, access })
  expect(await see(['gone', 'hr'])).toEqual([RETRYABLE, FORBIDDEN])
  expect(state.requests).toHaveLength(1)
  await stop()
  expect(await see(['gone', 'hr'])).toEqual([RETRYABLE, FORBIDDEN])
})

test("a page's refusal stands when another page of its batch breaks off", async () => {
  const { url } = await listen((request, response) =>
    request.url === '/hr' ? response.writeHead(403).end() : response.destroy(),
  )
  expect(await (await openOne({ type: 'web', url })).see(['hr', 'a'])).toEqual([FORBIDDEN, RETRYABLE])
})

test('a project that enforces rights alone denies a lost one during an outage', async () => {
  const { url, stop } = await listen((_, response) => response.end('text'))
  const access = fileOf('alice: [a, b]\nbob: [a]\ncarol: [a, b]')
  const gateway = await startGateway({ providers: { wiki: { type: 'web', url, access } } })
  const project = await newProject(gateway)
  const run = await project.newRun()
  const note = await run.step('note', ['a', 'b'])
  await project.put({ mode: 'observe', enforce: [FORBIDDEN] })
  await stop()
  const verdictFor = async (member: string) => (await run.gate([note], { audience: [member] })).body.decision.verdict
  expect([await verdictFor('carol'), await verdictFor('bob')]).toEqual(['would_deny', 'deny'])
})
