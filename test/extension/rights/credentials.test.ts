import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { spawnGateway, startGateway } from '../../support/gateway.js'
import { newProject, outcome, success } from '../../support/project.js'
import { scratchDir } from '../../support/scratch.js'
import { asker, openOne, patient } from '../support/reading.js'
import { openOrigin, type Read, types } from './origin.js'
import { FORBIDDEN, fileOf, moduleOf, RETRYABLE, SIGN_IN } from './support.js'

const tokenOf = ({ actor }: { actor: string }) => `token-of-${actor}`
const onlyAlice = ({ token }: Read) => (token === 'token-of-alice' ? { text: 'text' } : 'forbidden')
/** An origin that has just been started may miss a deadline on a loaded machine. */
const soon = <Result>(task: () => Promise<Result>) => vi.waitFor(task, { timeout: 30_000 })

describe.each(types)('%s', (type) => {
  test('the origin decides by the token, and an actor without a valid one must sign in', async () => {
    const { entry, state } = await openOrigin(type, onlyAlice)
    const { see } = await openOne({
      ...entry,
      credentials: moduleOf((asked) => (asked.actor === 'carol' ? null : tokenOf(asked))),
    })
    expect(await see(['a'], { actor: 'carol' })).toEqual([SIGN_IN])
    expect(state.requests).toBe(0)
    expect([await see(['a']), await see(['a'], { actor: 'bob' })]).toEqual([['text'], [FORBIDDEN]])
    state.answer = state.greet = () => ({ status: 401 })
    for (const actor of ['alice', 'dave']) expect(await see(['a'], { actor })).toEqual([SIGN_IN])
  })

  test("with 200 gates at once for 20 actors, no token is sent for another actor's read", async () => {
    const { entry, state } = await openOrigin(type, () => ({ text: 'text' }))
    // Tokens arrive in another order than they were asked for.
    const credentials = moduleOf(
      (asked) => new Promise((give) => setTimeout(give, 20 - Number(asked.actor), tokenOf(asked))),
    )
    const project = await newProject(await startGateway({ providers: { wiki: { ...entry, credentials } } }))
    const outputs: { run: any; step: string }[] = []
    for (let actor = 0; actor < 20; actor++) {
      const run = await project.newRun(String(actor))
      outputs.push({ run, step: await soon(() => run.step('read', [`${actor}-a`, `${actor}-b`])) })
    }
    state.reads.length = 0
    const gates = Array.from({ length: 10 }, () => outputs).flat()
    const answers = await Promise.all(gates.map(({ run, step }) => run.gate([step])))
    // A slow machine sheds some of them.
    for (const { run, step } of gates.filter((_, at) => outcome(answers[at]) !== 'allow'))
      await soon(async () => expect(outcome(await run.gate([step]))).toBe('allow'))
    expect(state.reads.length).toBeGreaterThanOrEqual(400)
    const isCrossed = ({ id, token, sessionToken = token }: Read) =>
      token !== `token-of-${Number.parseInt(id, 10)}` || sessionToken !== token
    expect(state.reads.filter(isCrossed)).toEqual([])
  })
})

test('a token reaches the process that applies a selector', async () => {
  const { entry } = await openOrigin('web', ({ token }) => ({ text: `<p>${token}</p>` }))
  const { see } = await openOne({ ...entry, selector: 'p', credentials: moduleOf(tokenOf) })
  const seen = await Promise.all(['alice', 'bob'].map((actor) => see(['a'], { actor })))
  expect(seen).toEqual([[expect.stringContaining('of-alice')], [expect.stringContaining('of-bob')]])
})

test('the module is asked once for each actor and request, however many batches and searches that has', async () => {
  const { entry, state } = await openOrigin('http', () => ({ text: 'a' }))
  const hook = vi.fn(tokenOf)
  const { reader, see } = await openOne({ ...entry, batchSize: 1, credentials: moduleOf(hook) })
  const signal = patient()
  await reader.search(asker, { provider: 'p', goal: 'goal', limit: 1 }, signal)
  await Promise.all([see(['a', 'b'], { signal }), see(['c'], { signal, actor: 'bob' })])
  expect(hook.mock.calls).toEqual(
    ['alice', 'bob'].map((actor) => [{ project: 'default', actor, provider: 'p' }, { signal }]),
  )
  expect(Object.fromEntries(state.reads.map(({ id, token }) => [id, token]))).toEqual({
    goal: 'token-of-alice',
    a: 'token-of-alice',
    b: 'token-of-alice',
    c: 'token-of-bob',
  })
  await see(['a'])
  expect(hook).toHaveBeenCalledTimes(3)
})

test.each([
  [undefined, SIGN_IN],
  ['', SIGN_IN],
  ['token-of-alice\n', 'text'],
  ['a\r\nx-user: bob', RETRYABLE],
  [{ access_token: 'a' }, RETRYABLE],
])('a module that gives %j: %s', async (token, seen) => {
  const { entry } = await openOrigin('web', onlyAlice)
  expect(await (await openOne({ ...entry, credentials: moduleOf(() => token) })).see(['a'])).toEqual([seen])
})

test('a token reaches no table, log or reply, although the module throws it or the origin echoes it', async () => {
  const echo = ({ id, token = '' }: Read) => {
    if (id === 'goal') return { text: token }
    if (id === 'revision') return { text: 'text', revision: token }
    return {
      status: Number(id),
      headers: { 'www-authenticate': token, location: `urn:${token}` },
      body: token,
    }
  }
  const credentials = fileOf(
    "export default ({ actor }) => { if (actor === 'bob') throw new Error('SECRET-TOKEN'); return 'SECRET-TOKEN' }",
    'tokens.mjs',
  )
  const providers: any = {}
  for (const type of types) providers[type] = { ...(await openOrigin(type, echo)).entry, credentials }
  const dir = scratchDir()
  const gateway = await spawnGateway({ dir, database: join(dir, 'store.db'), providers })
  const project = await newProject(gateway)
  const [alice, bob] = [await project.newRun('alice'), await project.newRun('bob')]
  const answers = [await alice.post('/resolve', { provider: 'http', goal: 'goal' })]
  const step = await alice.start('read')
  answers.push(await alice.read(step, { provider: 'http', id: 'revision' }))
  for (const provider of types) {
    for (const id of ['302', '401', '403', '429', '500']) answers.push(await alice.read(step, { provider, id }))
    answers.push(await bob.post('/resolve', { sources: [{ provider, id: '401' }] }))
  }
  expect(answers.filter(({ body }) => body.code !== 'denied')).toEqual([])
  const decisions = JSON.stringify(success(await project.get('/decisions')))
  expect(decisions).toContain(SIGN_IN)
  const { stdout, stderr } = await gateway.stop()
  const stored = readdirSync(dir, { withFileTypes: true })
    .filter((file) => file.isFile())
    .map(({ name }) => readFileSync(join(dir, name), 'latin1'))
  expect([stdout, stderr, decisions, ...stored, ...answers.map(({ text }) => text)].join()).not.toMatch(/SECRET-TOKEN/i)
})

test('mcp: a session is for one actor of one project and one token, and ends when that is replaced', async () => {
  const { entry, state } = await openOrigin('mcp', () => ({ text: 'text' }))
  let token = 'first'
  const { reader, see } = await openOne({ ...entry, credentials: moduleOf(() => token) })
  for (const actor of ['alice', 'bob', 'alice']) await see(['a'], { actor })
  await reader.observe(
    { ...asker, project: 'other' },
    [{ provider: 'p', id: 'a', content: false, parts: [] }],
    patient(),
  )
  expect([...state.sessions.values()]).toEqual(['first', 'first', 'first'])
  token = 'second'
  await see(['a'])
  expect(state.reads.at(-1)).toEqual({ id: 'a', token, sessionToken: token })
  await soon(async () => expect([...state.sessions.values()]).toEqual(['first', 'first', 'second']))
})

test('mcp: sessions are bounded, and the least recently used end first', async () => {
  const { entry, state } = await openOrigin('mcp', () => ({ text: 'text' }))
  const { see } = await openOne({ ...entry, credentials: moduleOf(({ actor }) => actor) })
  for (const actor of ['busy', 'idle', 'busy']) await see(['a'], { actor })
  const seen = await Promise.all(Array.from({ length: 255 }, (_, actor) => see(['a'], { actor: String(actor) })))
  expect(new Set(seen.flat())).toEqual(new Set(['text']))
  await soon(async () => expect(state.sessions.size).toBe(256))
  expect([...state.sessions.values()].filter((actor) => /busy|idle/.test(actor!))).toEqual(['busy'])
})
