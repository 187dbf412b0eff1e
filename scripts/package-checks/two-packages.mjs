// Runs in the project where both packages are installed. A step of one must be known to the other.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import * as fullAdapter from 'source-recheck/adapter'
import * as full from 'source-recheck/client'
import * as slim from 'source-recheck-client'
import * as slimAdapter from 'source-recheck-client/adapter'
import { defineProvider, serveProvider } from 'source-recheck-client/extension'

let text = 'first'
const provider = await serveProvider(
  defineProvider({ recheck: ({ sources }) => ({ sources: sources.map(({ id }) => ({ id, status: 'ok', text })) }) }),
)
const key = 'the-key-of-the-package-check'
const settings = { listen: '127.0.0.1:0', providers: { docs: { type: 'http', url: provider.url } } }
writeFileSync('source-recheck.yaml', JSON.stringify(settings))
const server = spawn(process.execPath, ['node_modules/source-recheck/dist/src/cli/main.js', 'serve'], {
  env: { ...process.env, SOURCE_RECHECK_ADMIN_KEY: key },
  stdio: ['ignore', 'ignore', 'pipe'],
})

async function addressOf({ stderr }) {
  for await (const line of createInterface(stderr)) {
    const url = /"url":"([^"]+)"/.exec(line)?.[1]
    if (url) return url
    console.error(line)
  }
  throw new Error('serve ended.')
}

async function check(url, [outer, outerAdapter], [inner, innerAdapter]) {
  const outerRun = await outer.connect({ url, key }).run({ actor: 'alice' })
  const innerRun = await inner.connect({ url, key }).run({ actor: 'alice' })
  const step = await outerRun.start('outer', { uses: [] })
  await outerAdapter.inStep(step, () => {
    assert.equal(innerAdapter.currentStep(), step)
    return innerRun.step('inner', { uses: [] }, (reader) => reader.read({ provider: 'docs', id: 'a' }))
  })
  const handle = await step.finish('made from a')
  await outerRun.use(handle)
  text += ', edited'
  await assert.rejects(outerRun.use(handle), (error) => inner.isDenied(error) && !error.retryable)
}

try {
  const url = await addressOf(server)
  server.stderr.resume()
  await check(url, [full, fullAdapter], [slim, slimAdapter])
  await check(url, [slim, slimAdapter], [full, fullAdapter])
} finally {
  server.kill()
  await provider.close()
}
