import { spawnSync } from 'node:child_process'
import { expect, test } from 'vitest'

test('typed use of the LangGraph, LangChain and Temporal adapters compiles', () => {
  const files = ['test/adapters/support/typed-usage.ts', 'test/adapters/langchain/typed-usage.ts']
  const flags = ['--ignoreConfig', '--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node']
  const { status, stdout } = spawnSync('npx', ['--no', '--', 'tsc', ...flags, ...files], {
    encoding: 'utf8',
  })
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' })
})
