import { spawnSync } from 'node:child_process'
import { expect, test } from 'vitest'

test('typed use of the LangGraph and Temporal adapters compiles', () => {
  const flags = ['--ignoreConfig', '--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node']
  const { status, stdout } = spawnSync('npx', ['--no', '--', 'tsc', ...flags, 'test/adapters/support/typed-usage.ts'], {
    encoding: 'utf8',
  })
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' })
})
