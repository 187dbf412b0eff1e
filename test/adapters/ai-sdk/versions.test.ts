import { spawnSync } from 'node:child_process'
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import manifest from 'ai/package.json' with { type: 'json' }
import { expect, test } from 'vitest'
import { supportedSpecifications } from '../../../src/adapters/ai-sdk/version.js'
import { denied } from '../support/desk.js'
import { isSdk7, user } from './models.js'
import { setup, withAi } from './support.js'

const installedAs = isSdk7 ? 'ai-7' : 'ai'

test('the version that is tested is supported, and older and later major versions are not', () => {
  for (const version of [manifest.version, '6.0.1000', '6.10.0', '7.10.0']) {
    expect(supportedSpecifications(version)).toContain('v3')
  }
  for (const version of ['5.0.299', '6.0.99', '7.0.0', '8.0.0', '60.0.0']) {
    expect(() => supportedSpecifications(version)).toThrow(`but ai@${version} is installed`)
  }
})

test('beside AI SDK 5 the adapter loads, and gated() names the versions that it needs', () => {
  const code = `import { gated } from 'source-recheck/ai-sdk'; gated({ start() {} }, { model: 'm' })`
  const { stderr } = spawnSync(process.execPath, [withAi('ai-5'), '--input-type=module', '-e', code])
  expect(String(stderr)).toMatch(/needs ai@\^6\.\S+ or ai@\^7\.\S+, but ai@5\.\S+ is installed/)
})

test("the SDK's own provider is gated, and sends no stamp", async () => {
  const { turn, change } = await setup()
  const reading = { id: 'c', type: 'function', function: { name: 'read', arguments: '{"id":"refunds.md"}' } }
  const choices = [
    { message: { role: 'assistant', tool_calls: [reading] }, finish_reason: 'tool_calls' },
    { message: { role: 'assistant', content: 'A month.' }, finish_reason: 'stop' },
  ]
  const sent: string[] = []
  const fetch = async (_url, { body }: any) => Response.json({ choices: [choices[sent.push(body) - 1]] })
  const model = createOpenAICompatible({ name: 'local', baseURL: 'http://127.0.0.1/v1', fetch })('m')
  expect(model.specificationVersion).toBe(isSdk7 ? 'v4' : 'v3')
  const history = await turn(model)
  expect(sent[1]).toContain('30 days')
  expect(sent[1]).not.toContain('sourceRecheck')
  change()
  expect(await denied(turn(model, [...history, user()]))).toEqual(['source_changed'])
})

test("typed use compiles, and so do the adapter's declarations", () => {
  const config = `test/adapters/ai-sdk/typed/tsconfig.${installedAs}.json`
  const { stdout } = spawnSync('npx', ['--no', '--', 'tsc', '--listFiles', '-p', config], { encoding: 'utf8' })
  expect(stdout).toContain(`node_modules/${installedAs}/dist/index.d.ts`)
  // Declarations are checked too, and the faults of other packages' are left out.
  expect(stdout.split('\n').filter((line) => /error TS/.test(line) && !/^\S*node_modules/.test(line))).toEqual([])
})
