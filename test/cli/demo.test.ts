import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { createServer } from 'node:net'
import { expect, test, vi } from 'vitest'
import { expectVerdict } from '../../src/cli/demo/narrator.js'
import { callerOf, runCommand, startCommand } from '../support/gateway.js'
import { scratchDir } from '../support/scratch.js'

test('the demo shows each verdict in turn, and leaves nothing behind', async () => {
  const TMPDIR = scratchDir()
  const { status, stdout, stderr } = await runCommand('source-recheck', ['demo'], { env: { TMPDIR } })
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' })
  expect(stdout.match(/ALLOW|DENY +\S+ \S+/g)).toEqual([
    'ALLOW',
    'DENY   source_changed docs/refunds.md',
    'ALLOW',
    'DENY   source_forbidden docs/refunds.md',
    'ALLOW',
    'DENY   deadline_exceeded crm/orders/1042',
    'ALLOW',
  ])
  expect(stdout).toContain('redo: read-policy, then draft-reply')
  expect(stdout).toContain('Sorry, refunds end after 14 days.')
  expect(readdirSync(TMPDIR)).toEqual([])
})

test('with --keep it serves its data until it is stopped', async () => {
  const TMPDIR = scratchDir()
  const { output, kill } = startCommand('source-recheck', ['demo', '--keep'], { env: { TMPDIR } })
  await vi.waitUntil(() => output.stdout.includes('Ctrl-C'), { timeout: 50_000 })
  const [, url, key] = /Console: +(\S+)\/console\/sign-in#(\S+)/.exec(output.stdout)!
  const { body } = await callerOf(url!)('GET', '/v1/projects/default/runs', undefined, { key })
  expect(body.runs.map(({ id }) => id)).toContain('ticket-1042')
  expect((await kill('SIGINT')).status).toBe(0)
  expect(readdirSync(TMPDIR)).toEqual([])
})

test('a verdict that is not the expected one fails it', async () => {
  vi.spyOn(console, 'log').mockImplementation(() => {})
  const allow: any = { verdict: 'allow', checkedSources: 1, durationMs: 1, reasons: [], redo: [] }
  await expect(expectVerdict('source_changed', Promise.resolve(allow))).rejects.toThrow('expected source_changed')
  const denial = { code: 'denied', decision: { ...allow, verdict: 'deny', reasons: [{ code: 'overloaded' }] } }
  await expect(expectVerdict('source_changed', Promise.reject(denial))).rejects.toThrow('said overloaded')
})

test('a bad port is wrong usage', async () => {
  expect(await runCommand('source-recheck', ['demo', '--port', '80a'])).toMatchObject({ status: 2, stdout: '' })
})

test('a port that is taken is blamed on --port, not on the temporary configuration', async () => {
  const taken = createServer().listen(0, '127.0.0.1')
  await once(taken, 'listening')
  const port = String((taken.address() as any).port)
  const { status, stderr } = await runCommand('source-recheck', ['demo', '--port', port]).finally(() => taken.close())
  expect(status).toBe(1)
  expect(stderr).toContain('(EADDRINUSE). Choose another --port')
})
