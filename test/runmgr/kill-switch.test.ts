import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { advance } from '../../src/runmgr/reads/kill-switch.js'
import { faultsIn, query, startWorld } from '../ledger/support.js'
import { startGateway } from '../support/gateway.js'
import { outcome, source, success } from '../support/project.js'
import { stores } from '../support/scratch.js'

async function world(store: string, killSwitch?: object) {
  const started = await startWorld({ store, killSwitch })
  const { project } = started
  project.shelf.put('secret', { text: 'secret', only: [] })
  const run = await project.newRun()
  const step = await run.start('search')
  const read = async (id: string, times = 1) => {
    for (let count = 0; count < times; count++) await run.read(step, id)
  }
  const status = async () => success(await project.get(`/runs/${run.id}`)).run.status
  return { ...started, run, step, read, status }
}

/** How to make the store fail as it writes a halt, and how to undo that. */
const HALTS_FAIL = {
  sqlite: [
    "create trigger no_halt before update on runs when new.status = 'halted' begin select raise(abort, 'no'); end",
    'drop trigger no_halt',
  ],
  postgres: [
    "alter table runs add constraint no_halt check (status <> 'halted')",
    'alter table runs drop constraint no_halt',
  ],
}

describe.each(stores)('on %s', (store) => {
  test('a burst of each kind of refusal halts the run and withdraws its outputs; its neighbour goes on', async () => {
    const { gateway, project, run, step, read, status } = await world(store, { burst: 4, windowMs: 600_000, ratio: 1 })
    const [neighbour, earlier] = [await project.newRun(), await run.step('earlier', ['a'])]
    const { attempt } = success(await run.attempt(step))
    success(await project.post('/revocations', { source: source('b') }))
    await read('secret')
    await read('b')
    await project.post(`/attempts/${attempt.id}/evidence`, source('c'))
    expect(await status()).toBe('running')
    await project.post(`/steps/${step}/read`, { sources: [source('a'), source('secret')], partial: true })
    expect(outcome(await run.gate([]))).toEqual(['run_halted'])
    expect(outcome(await neighbour.gate([earlier]))).toEqual(['output_halted'])
    expect(outcome(await neighbour.gate([await neighbour.step('own', ['a'])]))).toBe('allow')
    expect(await faultsIn(gateway)).toEqual([])
  })

  test('the refusal that trips it is stored with the halt, or not at all', async () => {
    const { gateway, run, step, status } = await world(store, { burst: 1, windowMs: 600_000, ratio: 1 })
    const count = async () => Number((await query(gateway.database, 'select count(*) as n from ledger_entries'))[0].n)
    const before = await count()
    const [refuseHalts, mend] = HALTS_FAIL[store]
    await query(gateway.database, refuseHalts)
    expect(outcome(await run.read(step, 'secret'))).toEqual(['store_unavailable'])
    expect([await status(), await count()]).toEqual(['running', before])
    await query(gateway.database, mend)
    expect(outcome(await run.read(step, 'secret'))).toEqual(['source_forbidden secret'])
    expect(await status()).toBe('halted')
    expect(await faultsIn(gateway)).toEqual([])
  })

  test('refusals add up across replicas and restarts, also when they come at once', async () => {
    const killSwitch = { burst: 6, windowMs: 600_000, ratio: 1 }
    const { gateway, project, providers, step, read, status } = await world(store, killSwitch)
    const replica = () => startGateway({ dir: gateway.dir, database: gateway.database, providers, killSwitch })
    const second = await replica()
    const guess = ({ call }: any) => call('POST', `${project.path}/steps/${step}/read`, { sources: [source('secret')] })
    await Promise.all([gateway, second, gateway, second, gateway].map(guess))
    await Promise.all([gateway.stop(), second.stop()])
    project.gateway = await replica()
    expect(await status()).toBe('running')
    await read('secret')
    expect(await status()).toBe('halted')
  })
})

test('patient guessing that stays under the burst is halted by the average', async () => {
  const { read, status } = await world('sqlite', { burst: 2, windowMs: 1, ratio: 0.5 })
  let guesses = 0
  for (; guesses < 30 && (await status()) === 'running'; guesses++) await sleep(3).then(() => read('secret'))
  expect(guesses).toBe(14)
})

test('a busy run with a few refusals, missing pages and an outage goes on', async () => {
  const { project, read, status } = await world('sqlite', { burst: 10, windowMs: 600_000, ratio: 0.25 })
  await read('secret', 3)
  await read('no-such-page', 12)
  project.shelf.put('down', { status: 'unavailable' })
  await read('down', 12)
  for (let round = 0; round < 4; round++) await read('a', 9).then(() => read('secret'))
  expect(await status()).toBe('running')
})

test('it is off unless it is set', async () => {
  const { read, status } = await world('sqlite')
  await read('secret', 40)
  expect(await status()).toBe('running')
})

test('the average settles at the share of refusals, and old ones leave the window', () => {
  let state = { average: 0, recentMs: [] as number[] }
  for (let turn = 0; turn <= 400; turn++)
    state = advance(state, turn % 4 === 0, turn, { burst: 9, windowMs: 8, ratio: 1 })
  expect(state.average).toBeCloseTo(0.25, 1)
  expect(state.recentMs).toEqual([396, 400])
})
