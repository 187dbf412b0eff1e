import { expect, onTestFinished, test, vi } from 'vitest'
import { providersSchema } from '../../src/extension/config.js'
import { openModule } from '../../src/extension/providers/module.js'
import { scratchDir } from '../support/scratch.js'

test('a module that never finishes loading is named, not waited for', async () => {
  const baseDir = scratchDir({ 'crm.mjs': 'await new Promise(() => {})' })
  const { crm }: any = providersSchema.parse({ crm: { type: 'module', path: 'crm.mjs' } })
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  onTestFinished(() => void vi.useRealTimers())
  const opened = openModule(crm, { name: 'crm', baseDir })
  vi.advanceTimersByTime(30_000)
  await expect(opened).rejects.toThrow("providers.crm.path can't be loaded: it did not finish within 30 s")
})
