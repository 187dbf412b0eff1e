import { expect, test, vi } from 'vitest'
import { createGateway } from '../../src/index.js'
import { atEnd } from '../support/scratch.js'
import { worldNames, worlds } from './support/worlds.js'

test.each(worldNames())('%s: a gate follows the source, the right to it, and its origin', async (name) => {
  const world = await worlds[name]!()
  await world.put('a.md', 'first')
  const gateway = await createGateway({ database: ':memory:', providers: { p: world.entry } })
  atEnd(gateway.close)
  const run = await gateway.client().run({ actor: 'alice' })
  // An origin that has just been started may miss a deadline on a loaded machine.
  const soon = <T>(task: () => Promise<T>) => vi.waitFor(task, { timeout: 20_000 })
  const output = await soon(() => run.step('read', { uses: [] }, (step) => step.read({ provider: 'p', id: 'a.md' })))
  const gate = () =>
    run.gate([output]).then(
      ({ verdict }) => verdict,
      ({ retryable, decision }) => (retryable ? 'retry' : decision.reasons.map(({ code }: any) => code).join()),
    )
  expect([output.value.text, await gate()]).toEqual(['first', 'allow'])

  await world.put('other.md', 'other')
  await world.put('a.md', 'firsT')
  expect(await gate()).toBe('source_changed')
  await world.remove('a.md')
  expect(await gate()).toBe('source_missing')
  await world.put('a.md', 'first')
  expect(await gate()).toBe('allow')

  if (world.allow) {
    await world.allow(false)
    expect(await gate()).toBe(world.withdrawn ?? 'source_forbidden')
    await world.allow(true)
  }

  await world.stop()
  expect(await gate()).toBe('retry')
  await world.start()
  await soon(async () => expect(await gate()).toBe('allow'))
})
