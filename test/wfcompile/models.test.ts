import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'

const asModule = (code: string) => `data:text/javascript,${encodeURIComponent(code)}`

/** Asks an endpoint in a process in which the two packages are those of these names. Answers with what it prints. */
async function askWith(ai: string, compatible: string) {
  const answer = { choices: [{ message: { role: 'assistant', content: 'Hello.' }, finish_reason: 'stop' }] }
  const server = createServer((_request, response) => response.end(JSON.stringify(answer)))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const hooks = `export const resolve = (name, context, next) =>
    next(name.replace(/^ai(?=$|\\/)/, '${ai}').replace('@ai-sdk/openai-compatible', '${compatible}'), context)`
  const code = `import { register } from 'node:module'
    register(${JSON.stringify(asModule(hooks))})
    const { endpointModel } = await import('./dist/src/wfcompile/models.js')
    await endpointModel({ url: 'http://127.0.0.1:${(server.address() as AddressInfo).port}/v1', model: 'm' })
      .then((model) => model('Hi.', {}))
      .then(console.log, (error) => console.log(error.message))`
  return (await promisify(execFile)(process.execPath, ['--input-type=module', '-e', code])).stdout.trim()
}

test.each([
  ['ai', '@ai-sdk/openai-compatible'],
  ['ai-7', 'openai-compatible-3'],
  ['ai-7', '@ai-sdk/openai-compatible'],
])('an endpoint answers through %s and %s', async (ai, compatible) => {
  expect(await askWith(ai, compatible)).toMatch(/(^|\n)Hello\.$/)
})

test.each([
  ['ai', 'openai-compatible-3', /You have ai@6\.\S+ and @ai-sdk\/openai-compatible@3\./],
  ['ai-5', '@ai-sdk/openai-compatible', /You have ai@5\./],
  ['ai-7', 'not-installed', /You have ai@7\.\S+ and no @ai-sdk\/openai-compatible/],
])('with %s and %s it names what it needs', async (ai, compatible, found) => {
  const message = await askWith(ai, compatible)
  expect(message).toContain('npm install ai@7 @ai-sdk/openai-compatible@3')
  expect(message).toMatch(found)
})
