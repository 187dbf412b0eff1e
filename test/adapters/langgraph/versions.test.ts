import { afterEach, expect, test, vi } from 'vitest'

const client: any = { run() {} }
const PACKAGES = ['@langchain/langgraph', '@langchain/core', 'langchain']

afterEach(() => {
  for (const name of PACKAGES) vi.doUnmock(`${name}/package.json`)
})

async function gateBeside(adapter: string, name: string, version: string) {
  vi.resetModules()
  vi.doMock(`${name}/package.json`, () => ({ default: { version } }))
  const { createGate } = await import(`../../../src/adapters/${adapter}/index.ts`)
  return createGate({ client, actor: 'alice' })
}

test.each([
  ['langgraph', '@langchain/langgraph', '1.4.9'],
  ['langgraph', '@langchain/langgraph', '2.0.0-alpha.1'],
  ['langgraph', '@langchain/core', '1.1.9'],
  ['langchain', '@langchain/langgraph', '0.4.9'],
  ['langchain', 'langchain', '1.0.0'],
  ['langchain', 'langchain', '2.0.0'],
])('the %s adapter names what it needs beside %s@%s', async (adapter, name, version) => {
  await expect(gateBeside(adapter, name, version)).rejects.toThrow(
    new RegExp(`needs .*${name}@\\^1\\.\\d+\\.\\d+.*, but ${name}@${version} is installed`),
  )
})

test('a later minor version is taken', async () => {
  expect(await gateBeside('langgraph', '@langchain/langgraph', '1.10.0')).toHaveProperty('compile')
})
