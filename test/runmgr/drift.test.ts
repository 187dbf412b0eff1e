import { expect, test } from 'vitest'
import { startWorld } from '../ledger/support.js'
import { outcome, source, success } from '../support/project.js'
import { stores } from '../support/scratch.js'

test.each(stores)('on %s, drift is the share of cites outside the lineage, and changes no verdict', async (store) => {
  const { project } = await startWorld({ store, killSwitch: { burst: 1, windowMs: 600_000, ratio: 0.01 } })
  const run = await project.newRun()
  const parent = await run.step('parent', ['a'])
  const cases = [
    [undefined, undefined],
    [[], 0],
    [['a', 'b'], 0],
    [['a', 'c', 'c'], 0.5],
    [['c', 'nowhere', { provider: 'other', id: 'a' }], 1],
  ] as const
  const steps: string[] = []
  for (const [cites, drift] of cases) {
    const step = await run.start('draft', [parent])
    success(await run.read(step, 'b'))
    expect(success(await run.finish(step, 'draft', { cites: cites?.map(source) })).step.drift).toBe(drift)
    expect(success(await project.get(`/steps/${step}`)).step.drift).toBe(drift)
    steps.push(step)
  }
  // A source that was only cited is never read.
  project.shelf.put('c', 'changed')
  for (const step of steps) expect(outcome(await run.gate([step]))).toBe('allow')
  project.shelf.put('b', 'changed')
  for (const step of steps) expect(outcome(await run.gate([step]))).toEqual(['source_changed b'])
})
