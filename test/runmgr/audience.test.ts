import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { describe, expect, test } from 'vitest'
import { verifyBundle } from '../../src/ledger/verify/index.js'
import { checkpointOf, entriesOf, faultsIn, keyOf, query, startWorld } from '../ledger/support.js'
import { runCommand, startGateway } from '../support/gateway.js'
import { newProject, outcome, sha256, source, success } from '../support/project.js'
import { atEnd, scratchDir, stores } from '../support/scratch.js'
import { onBothStores } from '../support/suite.js'

const PAGES = { open: 'open', inner: { text: 'inner', only: ['alice', 'carol'] } }
const whom = (reasons: any[]) =>
  reasons.map(({ code, source, actor }) => [code, source?.id, actor].filter(Boolean).join(' '))
const reasons = ({ body }) => whom(body.decision.reasons)

onBothStores('an audience', (world) => {
  test('is asked about at the same time as the actor, once each and without content', async () => {
    const { run, shelf } = await world(PAGES)
    const summary = await run.step('summary', ['open'], [await run.step('note', ['inner'])])
    shelf.asked.length = 0
    // No reply goes out before all three have been asked.
    const held: (() => void)[] = []
    shelf.intercept = () => new Promise<void>((send) => held.push(send) === 3 && held.map((each) => each()))
    const answer = await run.gate([summary], { audience: ['bob', 'carol', 'bob', 'alice'] })
    expect(reasons(answer)).toEqual(['source_forbidden inner bob'])
    expect(answer.body.decision.redo.map(({ name }) => name)).toEqual(['note', 'summary'])
    expect(shelf.asked.map(({ actor, sources }) => `${actor} ${sources.map(({ content }) => content)}`).sort()).toEqual(
      ['alice true,true', 'bob false,false', 'carol false,false'],
    )
  })

  test.each([['bob'], [['']], [[7]], [Array.from({ length: 101 }, (_, n) => `u${n}`)]])(
    'refuses %j',
    async (audience) => {
      const { run } = await world(PAGES)
      const { body } = await run.gate([], { audience })
      expect([body.code, body.detail]).toEqual(['invalid_request', expect.stringContaining('audience')])
    },
  )

  test('of 100 refused members over many sources still names each source', async () => {
    const ids = Array.from({ length: 40 }, (_, n) => `p${n}`)
    const { run } = await world(Object.fromEntries(ids.map((id) => [id, { text: id, only: ['alice'] }])))
    const audience = Array.from({ length: 100 }, (_, n) => `u${n}`)
    const { decision } = (await run.gate([await run.step('all', ids)], { audience })).body
    expect(new Set(decision.reasons.map(({ source }) => source.id))).toEqual(new Set(ids))
    expect(decision.reasons.length).toBeLessThan(1200)
  })

  test("binds a step's evidence and offered references, and shows on the step and its decisions", async () => {
    const { run, project, shelf } = await world(PAGES)
    const { step, decision } = success(await run.tryStart('reply', [], { audience: ['carol'] }))
    const { attempt } = success(await run.attempt(step.id, [], { offered: [source('inner')] }))
    shelf.put('inner', { text: 'inner', only: ['alice'] })
    const refused = await project.post(`/attempts/${attempt.id}/evidence`, source('inner'))
    expect(reasons(refused)).toEqual(['source_forbidden inner carol'])
    expect(reasons(await run.attempt(step.id))).toEqual(['source_forbidden inner carol'])
    const shown = [
      step,
      decision,
      success(await project.get(`/steps/${step.id}`)).step,
      ...success(await project.get(`/runs/${run.id}/steps`)).steps,
      ...success(await project.get('/impact?provider=wiki&id=inner')).steps,
      ...success(await project.get('/decisions')).decisions,
    ]
    expect(shown.map(({ audience }) => audience)).toEqual(Array(9).fill(['carol']))
    expect(reasons(await project.get(`/decisions/${refused.body.decision.id}`))).toEqual([
      'source_forbidden inner carol',
    ])
  })

  test('is part of a repeated start, in any order', async () => {
    const { run } = await world(PAGES)
    const again = async (audience?: string[]) => outcome(await run.tryStart('reply', [], { id: 'once', audience }))
    expect([await again(['bob', 'carol']), await again(['carol', 'bob'])]).toEqual(['allow', 'allow'])
    for (const other of [undefined, ['bob'], ['bob', 'dave'], ['bob', 'carol', 'dave']])
      expect(await again(other)).toBe('id_conflict')
  })

  test.each([
    ['revoked', '/revocations'],
    ['erased', '/erase'],
  ])('whose member is %s while the provider is read denies a gate and a read', async (_, route) => {
    for (const kind of ['gate', 'read']) {
      const { run, project, shelf } = await world(PAGES)
      const step = await run.start('reply', [await run.step('draft', ['open'])], { audience: ['bob'] })
      let withdrawing: Promise<unknown> | undefined
      shelf.intercept = async () => {
        withdrawing ??= project.post(route, { actor: 'bob' })
        await withdrawing
      }
      expect(outcome(await (kind === 'gate' ? run.attempt(step) : run.read(step, 'open')))).toEqual(['actor_revoked'])
    }
  })

  test('is not shown an old version, which a reread would excuse for the actor', async () => {
    const { run, shelf } = await world(PAGES)
    const old = await run.step('old', ['open'])
    shelf.put('open', 'cleaned')
    const asked = { onChange: 'reread' }
    expect(outcome(await run.tryStart('turn', [old], { ...asked, audience: ['bob'] }))).toEqual(['source_changed open'])
    const turn = await run.start('turn', [old], asked)
    success(await run.settle(success(await run.attempt(turn, await run.items('open'))).attempt.id))
    success(await run.finish(turn))
    expect(outcome(await run.gate([turn], { audience: ['alice'] }))).toBe('allow')
    expect(outcome(await run.gate([turn], { audience: ['bob'] }))).toEqual(['source_changed open'])
  })

  test("passes an own edit, and no own deletion that may hide a member's lack of the right", async () => {
    const { run, project, shelf } = await world(PAGES)
    const edit = await run.start('edit', [await run.step('draft', ['open'])])
    const write = (sourceHash) => project.post(`/steps/${edit}/writes`, { source: source('open'), sourceHash })
    success(await write(sha256('edited')))
    shelf.put('open', 'edited')
    expect(outcome(await run.gate([], { step: edit, audience: ['bob'] }))).toBe('allow')
    success(await write(null))
    shelf.pages.delete('open')
    expect(outcome(await run.gate([], { step: edit }))).toBe('allow')
    expect(reasons(await run.gate([], { step: edit, audience: ['bob'] }))).toEqual(['source_missing open bob'])
  })
})

describe.each(stores)('on %s', (store) => {
  test('no name is in the ledger, and erasing a member unlinks it', async () => {
    const { gateway, project } = await startWorld({ store })
    project.shelf.put('inner', PAGES.inner)
    const run = await project.newRun()
    const [note, audience] = [await run.step('note', ['inner']), ['bob-the-member']]
    const denials = await Promise.all([1, 2, 3].map(() => run.gate([note], { audience })))
    const [open, done] = [await run.start('open', [], { audience }), await run.start('done', [], { audience })]
    success(await run.finish(done))
    await checkpointOf(project)
    expect(JSON.stringify(await entriesOf(project))).not.toContain('bob-the-member')
    const proven = verifyBundle(success(await project.get(`/steps/${done}/proof`)), await keyOf(project))
    expect(proven.steps[0].audience).toEqual([expect.stringMatching(/^mem_/)])
    const { id } = denials[0].body.decision
    const explained = await runCommand('source-recheck', ['explain', id, '--project', project.id], { cwd: gateway.dir })
    expect(explained.stdout).toContain('bob-the-member, of the audience, may not read')

    expect(success(await project.post('/erase', { actor: 'bob-the-member' }))).toEqual({ erasedRuns: 0 })
    expect(await query(gateway.database, 'select * from members')).toEqual([])
    expect((await project.get('/decisions')).text + (await project.get(`/steps/${open}`)).text).not.toContain('bob-the')
    expect(reasons(await run.read(open, 'a'))).toEqual([expect.stringMatching(/^actor_revoked mem_/)])
    // The name is free again, and that brings no old step back.
    expect(outcome(await run.gate([done], { audience }))).toBe('allow')
    expect(outcome(await run.attempt(open))).toEqual(['actor_revoked'])
    expect(await faultsIn(gateway)).toEqual([])

    await query(gateway.database, "update members set actor = 'mallory'")
    expect(await faultsIn(gateway)).toEqual([expect.stringContaining('names another actor')])
    await query(gateway.database, 'delete from members')
    expect(await faultsIn(gateway)).toEqual([expect.stringContaining('is missing')])
  })

  test('a refusal of a member who is erased while the provider is read is stored without the name', async () => {
    const { project } = await startWorld({ store })
    project.shelf.put('inner', PAGES.inner)
    const run = await project.newRun()
    const items = await run.items('inner')
    for (const kind of ['gate', 'read']) {
      const step = await run.start('reply', [], { audience: ['bob-the-member'] })
      let erasing: Promise<unknown> | undefined
      project.shelf.intercept = async () => {
        erasing ??= project.post('/erase', { actor: 'bob-the-member' })
        await erasing
      }
      const denial = await (kind === 'gate' ? run.attempt(step, items) : run.read(step, 'inner'))
      expect(outcome(denial)).toEqual(['actor_revoked', 'source_forbidden inner'])
    }
    await checkpointOf(project)
    expect(JSON.stringify(await entriesOf(project)) + (await project.get('/decisions')).text).not.toContain('bob-the')
  })

  test('no work in the step of an erased member stores a name, although its requests repeat it', async () => {
    const { project, gateway } = await startWorld({ store })
    project.shelf.put('inner', PAGES.inner)
    const run = await project.newRun()
    const note = await run.step('note', ['inner'])
    const start = { id: 'reply', audience: ['bob-the-member'] }
    const step = await run.start('reply', [], start)
    let erasing: Promise<unknown> | undefined
    project.shelf.intercept = async () => {
      erasing ??= project.post('/erase', { actor: 'bob-the-member' })
      await erasing
    }
    const racing = await run.gate([note], { step, audience: ['bob-the-member', 'dave-the-member'] })
    expect(reasons(racing)).toContain('source_forbidden inner dave-the-member')
    expect(outcome(await run.tryStart('reply', [], start))).toEqual(['actor_revoked'])
    expect(outcome(await run.filter([], { step, audience: start.audience }))).toEqual(['actor_revoked'])
    expect(await query(gateway.database, 'select actor from members')).toEqual([])
    await checkpointOf(project)
    expect(JSON.stringify(await entriesOf(project)) + (await project.get('/decisions')).text).not.toContain(
      '-the-member',
    )
    expect(await faultsIn(gateway)).toEqual([])
  })
})

test("a member's refusals never halt the run", async () => {
  const { project } = await startWorld({ killSwitch: { burst: 2, windowMs: 600_000, ratio: 0.1 } })
  project.shelf.put('inner', PAGES.inner)
  const run = await project.newRun()
  const step = await run.start('reply', [], { audience: ['bob'] })
  for (let count = 0; count < 5; count++)
    expect(outcome(await run.read(step, 'inner'))).toEqual(['source_forbidden inner'])
})

test('an own deletion passes for the members whose right the provider confirms', async () => {
  const dir = scratchDir({ 'docs/a': 'text', 'access.yaml': '{ alice: [a], carol: [a] }' })
  const docs = { type: 'files', root: `${dir}/docs`, access: `${dir}/access.yaml`, writable: true }
  const project = await newProject(await startGateway({ providers: { docs } }))
  const [run, file] = [await project.newRun(), { provider: 'docs', id: 'a' }]
  const step = await run.start('remove', [await run.step('draft', [file])])
  success(await project.post(`/steps/${step}/writes`, { source: file, sourceHash: null }))
  rmSync(`${dir}/docs/a`)
  expect(reasons(await run.gate([], { step, audience: ['carol'] }))).toEqual([])
  expect(reasons(await run.gate([], { step, audience: ['bob'] }))).toEqual(['source_forbidden a bob'])
})

describe('an origin that serves each person their own text', () => {
  async function world(settings: object) {
    const server = createServer(({ headers }, response) => {
      const text = headers['x-user'] === 'bob' ? 'Pay:\nhidden' : 'Pay:\n90,000'
      response.setHeader('content-type', 'text/plain').end(text)
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    atEnd(() => server.close().closeAllConnections())
    const url = `http://127.0.0.1:${(server.address() as any).port}/`
    const site = { type: 'web', url, actorHeader: 'x-user', ...settings }
    const run = await (await newProject(await startGateway({ providers: { site } }))).newRun()
    const page = { provider: 'site', id: 'pay' }
    const show = async (ref: object, ...audience: string[]) =>
      reasons(await run.gate([await run.step('draft', [{ ...page, ...ref }])], { audience }))
    const resolve = async (...audience: string[]) =>
      whom(success(await run.post('/resolve', { sources: [page], audience })).rejected)
    return { show, resolve }
  }

  test.each(['exact', 'passage', 'access'])('must serve a member the same, under match: %s', async (match) => {
    const { show, resolve } = await world({ match })
    expect(await show({ quote: '90,000' }, 'bob', 'carol')).toEqual(['source_changed pay bob'])
    expect(await show({ quote: 'Pay:' }, 'bob')).toEqual(match === 'passage' ? [] : ['source_changed pay bob'])
    expect(await resolve('bob', 'carol')).toEqual(['source_changed pay bob'])
  })

  test('is taken at its word with sameForAll', async () => {
    const { show, resolve } = await world({ sameForAll: true })
    expect([await show({}, 'bob'), await resolve('bob')]).toEqual([[], []])
  })
})
