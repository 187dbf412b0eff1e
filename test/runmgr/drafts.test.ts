// A write is first tried as a draft, made from the state that was read before. Another replica may have changed that state.
import { setTimeout as sleep } from 'node:timers/promises'
import postgres from 'postgres'
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { startGateway } from '../support/gateway.js'
import { newProject, outcome, sha256, source, success } from '../support/project.js'
import { startRelay } from '../support/relay.mjs'
import { atEnd, queryPostgres, scratchPostgres, stores } from '../support/scratch.js'
import { startWiki } from '../support/wiki.js'

const finished = { outcome: 'succeeded', outputSha256: sha256('output') }

describe.each(stores)('while a replica reads, on %s', (store) => {
  let replicas: any[]
  let wiki: Awaited<ReturnType<typeof startWiki>>
  beforeAll(async () => {
    wiki = await startWiki()
    const providers = { wiki: wiki.entry }
    const first = await startGateway({ store, providers })
    replicas = [first, await startGateway({ providers, dir: first.dir, database: first.database })]
  })

  test.each([
    ['a revocation', () => ['/revocations', { source: source('a') }], ['source_revoked a']],
    ["the run's end", ({ run }) => [`/runs/${run.id}/end`, {}], ['run_ended']],
    ["the step's end", ({ open }) => [`/steps/${open}/finish`, finished], 'step_closed'],
    ['a read by the same step', ({ open }) => [`/steps/${open}/read`, { sources: [source('b')] }], 'allow'],
  ])('%s on another one counts', async (_name, change: any, expected) => {
    const project = await newProject(replicas[0], wiki)
    const run = await project.newRun()
    const [draft, open] = [await run.step('draft', ['a']), await run.start('open')]
    const [route, body] = change({ run, open })
    project.shelf.intercept = async (reply) => {
      project.shelf.intercept = undefined
      success(await replicas[1].call('POST', project.path + route, body))
      return reply
    }
    expect(outcome(await run.gate([draft], { step: open }))).toEqual(expected)
  })

  test('a step that another one starts keeps its place in the run', async () => {
    const project = await newProject(replicas[0], wiki)
    const run = await project.newRun()
    const draft = await run.step('draft', ['a'])
    project.shelf.intercept = async (reply) => {
      project.shelf.intercept = undefined
      success(await replicas[1].call('POST', `${project.path}/runs/${run.id}/steps`, { name: 'second', uses: [] }))
      return reply
    }
    await run.start('third', [draft])
    const { steps } = success(await project.get(`/runs/${run.id}/steps`))
    expect(steps.map(({ name }) => name)).toEqual(['draft', 'second', 'third'])
  })
})

test('on Postgres, writes that are slow commit no allow after the deadline', async () => {
  const gateway = await startGateway({ store: 'postgres', deadlineMs: 500 })
  const project = await newProject(gateway)
  const run = await project.newRun()
  await queryPostgres(
    gateway.database,
    `create function slow() returns trigger language plpgsql as 'begin perform pg_sleep(0.6); return new; end';
    create trigger slow before insert on steps for each row execute function slow()`,
  )
  expect(outcome(await run.tryStart('late', [], { id: 'late' }))).toContain('deadline_exceeded')
  await expect
    .poll(async () => success(await project.get('/decisions')).decisions, { timeout: 10_000 })
    .toMatchObject([{ verdict: 'deny' }])
  expect(outcome(await project.get('/steps/late'))).toBe('not_found')
})

test("on Postgres, one project's lock holds up no other project", async () => {
  const gateway = await startGateway({ store: 'postgres' })
  const [held, other] = [await newProject(gateway), await newProject(gateway)]
  const [heldRun, otherRun] = [await held.newRun(), await other.newRun()]
  const sql = postgres(gateway.database, { max: 1 })
  onTestFinished(() => sql.end())
  await sql.unsafe(`select pg_advisory_lock(${Number.parseInt(sha256(held.id).slice(0, 12), 16)})`)

  const waiting: Promise<unknown>[] = []
  for (let round = 0; round < 10; round++) {
    waiting.push(heldRun.gate([]).then(outcome))
    const answers = [otherRun.gate([]), other.post('/revocations', { source: source(`page-${round}`) })]
    expect((await Promise.all(answers)).map(outcome)).toEqual(['allow', 'ok'])
  }
  for (const reasons of await Promise.all(waiting)) expect(reasons).toContain('store_unavailable')
})

test('on Postgres a gate takes three round trips: for its key, its state and lineage, and its commit', async () => {
  const [wiki, relay] = [await startWiki(), await startRelay(await scratchPostgres(), 5)]
  atEnd(relay.close)
  const gateway = await startGateway({ database: relay.url, providers: { wiki: wiki.entry } })
  const { key } = success(await gateway.call('POST', '/v1/keys', { role: 'engine' }))
  const run = await (await newProject(gateway, wiki)).newRun()
  const step = await run.step('second', ['b'], [await run.step('first', ['a'])])
  // The fewest, since a connection first prepares its statements, and sealing goes on in the background.
  const counts: number[] = []
  while (counts.length < 30) {
    relay.roundTrips = 0
    success(await run.post('/gate', { uses: [{ step }] }, { key }))
    counts.push(relay.roundTrips)
  }
  expect(Math.min(...counts)).toBe(3)
})

test('on Postgres, a draft that is held up on its way commits no allow after the deadline', async () => {
  const [wiki, database] = [await startWiki(), await scratchPostgres()]
  const relay = await startRelay(database)
  atEnd(relay.close)
  const gateway = await startGateway({ database: relay.url, providers: { wiki: wiki.entry }, deadlineMs: 800 })
  const project = await newProject(gateway, wiki)
  const run = await project.newRun()
  const draft = await run.step('draft', ['a'])
  // So that its statements are prepared, and it takes one round trip.
  await run.step('warm', [], [draft])
  project.shelf.intercept = () => {
    relay.delayMs = 1200
  }
  expect((await run.tryStart('late', [draft])).status).toBe(503)
  relay.delayMs = 0
  await sleep(1000)
  expect(await queryPostgres(database, "select id from steps where name = 'late'")).toHaveLength(0)
})
