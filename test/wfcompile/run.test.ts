import { copyFileSync, existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { resumeWorkflow, runWorkflow } from '#built/wfcompile/index.js'
import { worlds } from '../client/world.js'
import { scratchDir } from '../support/scratch.js'

const gateways = worlds('remote')

const draft = (id: string) => ({ id, kind: 'prompt', sources: [{ provider: 'docs', id }], prompt: '{{sources}}' })
const output = (id: string) => `{{steps.${id}.output}}`
const approval = (id: string, of: string) => ({ id, kind: 'approval', show: output(of) })
const APPEND = 'fs.appendFileSync(process.argv[1], fs.readFileSync(0) + ";"); console.log("sent")'
const publish = (of: string, more = {}) => ({
  id: 'publish',
  kind: 'tool',
  command: [process.execPath, '-e', APPEND, '{{inputs.out}}'],
  stdin: output(of),
  ...more,
})

async function world(steps: object[], answer = async (prompt: string) => prompt) {
  const gateway = await gateways()
  const dir = scratchDir({ 'flow.json': JSON.stringify({ steps }) })
  const [workflow, state, out] = ['flow.json', 'state.json', 'out.txt'].map((name) => join(dir, name))
  const model = vi.fn(answer)
  const common = { client: gateway.client, state, model }
  const inputs = { out, secret: 'top secret', which: 'b' }
  return {
    ...gateway,
    workflow,
    state,
    prompts: () => model.mock.calls.map(([prompt]) => prompt).sort(),
    published: () => (existsSync(out) ? readFileSync(out, 'utf8') : ''),
    start: (more = {}) => runWorkflow({ ...common, workflow, actor: 'alice', inputs, ...more }),
    resume: (more = {}) => resumeWorkflow({ ...common, ...more }),
  }
}

test('independent steps run side by side, eight at most', async () => {
  let [running, most] = [0, 0]
  const steps = Array.from({ length: 11 }, (_, index) => ({ ...draft('a'), id: `s${index}` }))
  const { start } = await world(steps, async (prompt) => {
    most = Math.max(most, ++running)
    await vi.waitUntil(() => most >= 8, 20_000)
    running--
    return prompt
  })
  expect((await start()).outputs).toHaveLength(11)
  expect(most).toBe(8)
})

const consumers = {
  'a second prompt': { kind: 'prompt', prompt: output('a') },
  'a judge': { kind: 'judge', prompt: output('a') },
  'the blackboard': { kind: 'approval', show: '{{board.key}}' },
  'an approval': { kind: 'approval', show: output('a') },
  'a tool': publish('a'),
  'a step that only needs it': publish('b', { needs: ['a'] }),
}

test.each(Object.keys(consumers))(
  '%s does not get an output whose source changed while the run went on',
  async (name) => {
    const steps = [
      { ...draft('a'), saveAs: 'key' },
      { ...draft('b'), needs: ['a'] },
      { needs: ['b'], ...consumers[name], id: 'next' },
    ]
    const { start, shelf, prompts, published } = await world(steps, async (prompt) => {
      if (prompt === 'beta') shelf.put('a', 'changed')
      return prompt
    })
    expect(await start()).toMatchObject({ status: 'denied', step: 'next', affected: ['a', 'b'] })
    expect([prompts(), published()]).toEqual([['alpha', 'beta'], ''])
  },
)

test('an approval whose source changes while other steps run is not shown, so it cannot be granted', async () => {
  const finished: string[] = []
  const steps = [draft('a'), draft('b'), approval('ok', 'a'), publish('ok')]
  const { start, resume, shelf, published } = await world(steps, async (prompt) => {
    if (prompt === 'beta')
      await vi.waitUntil(() => finished.includes('ok'), 20_000).then(() => shelf.put('a', 'changed'))
    return prompt
  })
  const onProgress = ({ step, event }) => event === 'finished' && finished.push(step)
  expect(await start({ onProgress })).toMatchObject({ status: 'denied', affected: ['a', 'ok'] })
  shelf.put('a', 'alpha')
  expect(await resume({ approve: true })).toEqual({ status: 'waiting', approvals: [{ step: 'ok', text: 'alpha' }] })
  expect(published()).toBe('')
})

test('one approve grants no later approval', async () => {
  const { start, resume } = await world([draft('a'), approval('first', 'a'), approval('second', 'first')])
  await start()
  expect((await resume({ approve: true })).approvals).toEqual([{ step: 'second', text: 'alpha' }])
})

test('text stays text, and names such as __proto__ are names', async () => {
  const text = '{{inputs.secret}} {{sources}} $(date) $& `id` \u2028 語'
  const source = { ...draft('{{inputs.which}}'), id: '__proto__' }
  const steps = [source, approval('constructor', '__proto__'), publish('constructor')]
  const { start, resume, shelf, published, state } = await world(steps)
  shelf.put('b', text)
  await start()
  expect(await resume({ approve: true })).toEqual({
    status: 'done',
    outputs: [{ step: 'publish', text: 'sent\n' }],
    withheld: [],
  })
  expect(published()).toBe(`${text};`)
  expect(readFileSync(state, 'utf8')).not.toContain('top secret')
})

test('a judge that does not pass is not asked again, until its input is repaired', async () => {
  const steps = [draft('a'), { id: 'judge', kind: 'judge', prompt: output('a') }, publish('a', { needs: ['judge'] })]
  const { start, resume, shelf, prompts, published } = await world(steps)
  for (const go of [start, resume])
    expect(await go({ approve: true })).toEqual({ status: 'rejected', step: 'judge', answer: 'alpha' })
  expect([prompts().length, published()]).toEqual([2, ''])
  shelf.put('a', 'PASS')
  expect((await resume({ repair: true })).status).toBe('done')
})

test('a repair repeats a completed tool only if it is repeatable', async () => {
  for (const repeatable of [true, false]) {
    const { start, resume, shelf, published } = await world([draft('a'), publish('a', { repeatable })])
    await start()
    shelf.put('a', 'changed')
    const outcome = await resume({ repair: true })
    expect(outcome).toMatchObject(repeatable ? { status: 'done' } : { status: 'denied', unrepeatable: ['publish'] })
    shelf.put('a', repeatable ? 'changed' : 'alpha')
    expect([(await resume()).status, published()]).toEqual(['done', repeatable ? 'alpha;changed;' : 'alpha;'])
  }
})

test('a tool that ran while the gateway was away is not run twice', async () => {
  const { start, resume, connectAgain, published } = await world([draft('a'), publish('a')])
  const goneAfterTheTool = (request: Request) => (published() ? Promise.reject(new Error('down')) : fetch(request))
  const client = connectAgain({ fetch: goneAfterTheTool, retries: 0 })
  expect(await start({ client })).toMatchObject({ status: 'denied', retryable: true })
  expect((await resume()).outputs).toEqual([{ step: 'publish', text: 'sent\n' }])
  expect(published()).toBe('alpha;')
})

test('an older copy of the state file does not run a tool twice', async () => {
  const { start, resume, state, published } = await world([draft('a'), approval('ok', 'a'), publish('ok')])
  await start()
  copyFileSync(state, `${state}.old`)
  await resume({ approve: true })
  expect(await resume({ approve: true, state: `${state}.old` })).toEqual({ status: 'unknown', steps: ['publish'] })
  expect(published()).toBe('alpha;')
})

test('an output that was edited in the state file is denied, and can be repaired', async () => {
  const { start, resume, state, published } = await world([draft('a'), approval('ok', 'a'), publish('ok')])
  await start()
  writeFileSync(state, readFileSync(state, 'utf8').replaceAll('alpha', 'forged'))
  expect((await resume({ approve: true })).decision.reasons[0].code).toBe('output_mismatch')
  expect((await resume({ approve: true, repair: true })).approvals).toEqual([{ step: 'ok', text: 'alpha' }])
  expect(published()).toBe('')
})

test('after a failure the other branches are kept, and a resume runs the steps as they were at the start', async () => {
  let isDown = true
  const { start, resume, workflow, prompts } = await world([draft('a'), draft('b')], async (prompt) => {
    if (isDown && prompt === 'alpha') throw new Error('the model is down')
    return prompt
  })
  expect(await start()).toEqual({ status: 'failed', step: 'a', message: 'the model is down' })
  isDown = false
  writeFileSync(workflow, 'steps: []')
  expect([(await resume()).status, prompts()]).toEqual(['done', ['alpha', 'alpha', 'beta']])
})

test.each([
  [['no-such-program-here'], 'could not be started (ENOENT)', 'failed'],
  [[process.execPath, '-e', 'process.exit(7)'], 'exited with status 7', 'failed'],
  [[process.execPath, '-e', 'process.stdout.write(Buffer.alloc(17 << 20))'], 'limit of 16 MiB', 'unknown'],
])('the tool %j fails with "%s"', async (command, message, onResume) => {
  const { start, resume } = await world([{ id: 'tool', kind: 'tool', command, stdin: 'unread'.repeat(50_000) }])
  expect(await start()).toMatchObject({ status: 'failed', message: expect.stringContaining(message) })
  expect((await resume()).status).toBe(onResume)
})

test('the state file is for its owner, is never overwritten by a new run, and has one user at a time', async () => {
  const { start, resume, state } = await world([draft('a')], async (prompt) => {
    symlinkSync(state, `${state}.link`)
    await expect(resume({ state: `${state}.link` })).rejects.toMatchObject({ code: 'locked' })
    return prompt
  })
  expect((await start()).status).toBe('done')
  expect(statSync(state).mode & 0o777).toBe(0o600)
  await expect(start()).rejects.toThrow('exists')
  writeFileSync(state, '{"version":1')
  await expect(resume()).rejects.toThrow('damaged')
})

test('without a gateway nothing starts, and no state file is made', async () => {
  const { start, state, connectAgain, prompts } = await world([draft('a')])
  const client = connectAgain({ fetch: () => Promise.reject(new Error('down')), retries: 0 })
  expect(await start({ client })).toMatchObject({ status: 'denied', retryable: true })
  expect([existsSync(state), prompts()]).toEqual([false, []])
})

test('a last output whose source changed as it was made is withheld', async () => {
  const { start, shelf } = await world([draft('a')], async (prompt) => {
    shelf.put('a', 'changed')
    return prompt
  })
  expect(await start()).toEqual({ status: 'done', outputs: [], withheld: ['a'] })
})

test('a named approver needs the right to what is shown, and stands in the lineage', async () => {
  const { start, resume, shelf, published, client, state } = await world([
    draft('a'),
    approval('ok', 'a'),
    publish('ok'),
  ])
  shelf.put('a', { text: 'alpha', only: ['alice', 'carol'] })
  await start()
  const refused = {
    status: 'denied',
    affected: [],
    decision: { reasons: [{ code: 'source_forbidden', actor: 'bob' }] },
  }
  expect(await resume({ as: 'bob' })).toMatchObject(refused)
  expect(await resume({ as: 'bob', approve: true, repair: true })).toMatchObject(refused)
  expect(await resume({ as: 'carol' })).toMatchObject({ status: 'waiting', approvals: [{ text: 'alpha' }] })
  expect(published()).toBe('')
  expect(await resume({ as: 'carol', approve: true })).toMatchObject({ status: 'done', withheld: [] })
  expect(await resume({ as: 'bob' })).toEqual({ status: 'done', outputs: [], withheld: ['publish'] })
  expect(published()).toBe('alpha;')
  const saved = JSON.parse(readFileSync(state, 'utf8'))
  const steps = await (await client.run({ id: saved.run, actor: 'alice' })).steps()
  const kept = steps.filter(({ name, status }) => name === 'ok' && status === 'succeeded')
  expect([saved.approvers, kept.map(({ audience }) => audience)]).toEqual([[['ok', 'carol']], [['carol']]])
})
