import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { Webhook } from 'standardwebhooks'
import { describe, expect, test, vi } from 'vitest'
import { deliverDue } from '../../src/watch/deliver.js'
import { sweep, tellHalts } from '../../src/watch/sweep.js'
import { Sweeper } from '../../src/watch/sweeper.js'
import { Throttle } from '../../src/watch/throttle.js'
import { entriesOf, faultsIn, startWorld } from '../ledger/support.js'
import { startGateway } from '../support/gateway.js'
import { outcome, sha256, source, success } from '../support/project.js'
import { atEnd, stores } from '../support/scratch.js'

const secret = `whsec_${Buffer.alloc(32, 7).toString('base64')}`
const { signal } = new AbortController()
const rethrow = (error: unknown) => {
  throw error
}

/** Checks each message's signature as a user's receiver would. */
async function startReceiver() {
  const receiver = { status: 204, received: [] as any[], url: '' }
  const server = createServer(async (request, response) => {
    const message = new Webhook(secret).verify(await text(request), request.headers as any) as object
    receiver.received.push({ ...message, id: request.headers['webhook-id'], path: request.url })
    response.writeHead(receiver.status, { location: '/elsewhere' }).end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  atEnd(() => server.close().closeAllConnections())
  return Object.assign(receiver, { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook` })
}

async function watched(store: string) {
  const [world, receiver] = [await startWorld({ store }), await startReceiver()]
  const { gateway, providers } = world
  const second = await startGateway({ dir: gateway.dir, database: gateway.database, providers })
  const runtimes = [gateway, second].map(({ services }) => services.runtime)
  const failures: any[] = []
  /** Both replicas do everything at once. Returns the messages that arrived. */
  async function round(nowMs = Date.now()) {
    await Promise.all(
      runtimes.flatMap((runtime) => [sweep(runtime, signal, rethrow), tellHalts(runtime.store, signal)]),
    )
    const options = {
      destination: { url: receiver.url, secret },
      onFailure: (failure) => failures.push(failure),
      now: () => nowMs,
    }
    await Promise.all(runtimes.map(({ store }) => deliverDue({ ...options, store, throttle: new Throttle() }, signal)))
    return receiver.received.splice(0)
  }
  return { ...world, receiver, runtimes, failures, round }
}

describe.each(stores)('on %s', (store) => {
  test('an answer that has caught up on a change is not reported as stale', async () => {
    const { project, round } = await watched(store)
    const run = await project.newRun()
    const old = await run.step('old', ['a'])
    project.shelf.put('a', 'changed')
    const turn = await run.start('turn', [old], { onChange: 'reread' })
    await run.settle(success(await run.attempt(turn, await run.items('a'))).attempt.id)
    await run.finish(turn)
    await run.step('mail', [], [turn])
    expect((await round()).map(({ data }) => data.outputs)).toEqual([[{ step: old, name: 'old' }]])
  })

  test('each change makes one message, with two replicas, and an outage makes none', async () => {
    const { gateway, project, round } = await watched(store)
    const run = await project.newRun('alice', { labels: { webhook: 'http://127.0.0.1:1/' } })
    const draft = await run.step('draft', ['a'])
    const reply = await run.step('reply', [], [draft])
    await run.step('other', ['b'])
    expect(await round()).toEqual([])
    project.shelf.put('a', 'changed')
    const outputs = [
      { step: draft, name: 'draft' },
      { step: reply, name: 'reply' },
    ]
    const reasons = [{ code: 'source_changed', source: source('a'), steps: [draft] }]
    const data = { project: project.id, run: { id: run.id, actor: 'alice' }, origin: 'automated', outputs, reasons }
    expect(await round()).toMatchObject([{ type: 'output.stale', path: '/hook', data }])
    for (const page of [{ status: 'unavailable' }, 'changed', 'first page']) {
      project.shelf.put('a', page)
      expect(await round()).toEqual([])
    }
    project.shelf.put('a', 'changed')
    expect(await round()).toHaveLength(1)
    project.shelf.put('b', { text: 'second page', only: ['bob'] })
    expect(await round()).toMatchObject([{ data: { reasons: [{ code: 'source_forbidden' }] } }])
    success(await run.post('/halt'))
    expect(await round()).toMatchObject([{ type: 'run.halted', data: { run: { id: run.id } } }])
    expect(await round()).toEqual([])
    expect(await faultsIn(gateway)).toEqual([])
  })

  test('a message is tried again under its id, never follows a redirect, and is given up in the end', async () => {
    const { project, receiver, failures, round } = await watched(store)
    const halt = async () => success(await (await project.newRun()).post('/halt'))
    await halt()
    receiver.status = 307
    const now = Date.now()
    const [first, ...more] = await round(now)
    expect([more, await round(now + 4000)]).toEqual([[], []])
    receiver.status = 200
    expect(await round(now + 6000)).toEqual([first])
    expect(await round(now + 1e9)).toEqual([])
    await halt()
    receiver.status = 500
    for (let day = 0; day < 13; day++) await round(now + day * 2e8)
    expect(failures).toHaveLength(12)
    expect(failures.at(-1)).toMatchObject({ tries: 11, cause: 'status 500', isFinal: true })
  })

  test('one replica sweeps at each scheduled time, up to the cap of each day', async () => {
    const { runtimes } = await watched(store)
    const settings = { schedule: '0 */6 * * *', timezone: 'UTC', maxSweepsPerDay: 2 }
    const start = Date.parse('2030-01-01T01:00:00Z')
    const sweepers = runtimes.map((runtime) => new Sweeper(runtime, settings, start))
    const outcomes: string[] = []
    for (const hours of [4, 5, 11, 17, 23]) {
      const both = await Promise.all(
        sweepers.map((sweeper) => sweeper.sweepIfDue(signal, rethrow, start + hours * 3_600_000)),
      )
      outcomes.push(both.sort().join(' '))
    }
    expect(outcomes).toEqual(['not_due not_due', 'swept taken', 'swept taken', 'capped capped', 'swept taken'])
  })
})

test('a sweep records and grants nothing', async () => {
  const { project, round } = await watched('sqlite')
  const run = await project.newRun()
  const draft = await run.step('draft', ['a'])
  const [before, asked] = [await entriesOf(project), project.shelf.asked.length]
  await round()
  expect([await entriesOf(project), project.shelf.asked.length]).toEqual([before, asked + 2])
  project.shelf.put('a', 'changed')
  expect(outcome(await run.gate([draft]))).toEqual(['source_changed a'])
})

test("ended runs, failed and discarded steps, and an agent's own edit are no news", async () => {
  const { project, round } = await watched('sqlite')
  const ended = await project.newRun()
  await ended.step('draft', ['a'])
  success(await ended.post('/end'))
  const run = await project.newRun()
  success(await run.discard(await run.step('dropped', ['a'])))
  const failed = await run.start('failed')
  success(await run.read(failed, 'a'))
  success(await project.post(`/steps/${failed}/finish`, { outcome: 'failed' }))
  const editing = await run.start('edit', [await run.step('look', ['b'])])
  success(await project.post(`/steps/${editing}/writes`, { source: source('b'), sourceHash: sha256('edited') }))
  project.shelf.put('a', 'changed')
  project.shelf.put('b', 'edited')
  expect(await round()).toEqual([])
})

test('a configured gateway sweeps when its time comes, and tells of a halt without waiting for that', async () => {
  const receiver = await startReceiver()
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse('2030-01-01T08:10:00Z') })
  try {
    const watch = { schedule: '30 9 * * *', timezone: 'Europe/Paris', webhook: { url: receiver.url, secret } }
    const { project } = await startWorld({ watch })
    await (await project.newRun()).step('draft', ['a'])
    project.shelf.put('a', 'changed')
    success(await (await project.newRun()).post('/halt'))
    const arrived = (...types: string[]) =>
      vi.waitFor(() => expect(receiver.received.map(({ type }) => type)).toEqual(types), { timeout: 20_000 })
    await arrived('run.halted')
    vi.setSystemTime(Date.parse('2030-01-01T08:30:00Z'))
    await arrived('run.halted', 'output.stale')
  } finally {
    vi.useRealTimers()
  }
})
