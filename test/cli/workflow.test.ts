// The commands, each in a new process, on a copy of examples/workflow.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join, resolve } from 'node:path'
import { json, text } from 'node:stream/consumers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { scratchDir } from '../support/scratch.js'

const MAIN = resolve('dist/src/cli/main.js')
const RUN = ['run', 'reply.yaml', '--actor', 'alice', '--input', 'question=How long=?']
const LOGGING_MODEL = ['--model-command', 'tee -a prompts.log']

function world(env = {}) {
  const dir = scratchDir()
  cpSync('examples/workflow', dir, { recursive: true })
  const read = (path: string) => (existsSync(join(dir, path)) ? readFileSync(join(dir, path), 'utf8') : undefined)
  const write = (path: string, content: string) => writeFileSync(join(dir, path), content)
  const launch = (...args: string[]) =>
    spawn(process.execPath, [MAIN, ...args, '--state', 'my state.json'], { cwd: dir, env: { ...process.env, ...env } })
  async function exits(status: number, ...args: string[]) {
    const child = launch(...args)
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')])
    expect(code, stdout + stderr).toBe(status)
    return { stdout, stderr }
  }
  const edit = (path: string, from: string, to: string) => write(path, read(path)!.replace(from, to))
  return { dir, read, write, edit, launch, exits }
}

test('control: with the check of content switched off, the stale text is published', async () => {
  const { read, edit, exits } = world()
  edit('source-recheck.yaml', 'type: files', 'type: files, match: access')
  await exits(4, ...RUN, ...LOGGING_MODEL)
  edit('docs/refunds.md', '30 days', '7 days')
  await exits(0, 'resume', '--approve')
  expect(read('reply.txt')).toContain('30 days')
})

test('a change during the approval publishes nothing; the repair redoes only what it touched, and asks again', async () => {
  const { read, edit, exits } = world()
  expect((await exits(4, ...RUN, ...LOGGING_MODEL)).stdout).toMatch(/How long=\?\n.*30 days/)
  edit('docs/refunds.md', '30 days', '7 days')
  const denial = await exits(3, 'resume', '--approve')
  expect(denial.stdout).toBe('')
  expect(denial.stderr).toMatch(/source_changed docs:refunds.md.*\nAffected steps: refunds, approve\n/)
  expect(denial.stderr).toContain("source-recheck resume --state 'my state.json' --repair")
  expect((await exits(4, 'resume', '--repair', '--approve')).stdout).toContain('7 days')
  expect(read('reply.txt')).toBeUndefined()
  const { stdout } = await exits(0, 'resume', '--approve', '--json')
  expect(JSON.parse(stdout).outputs).toEqual([{ step: 'publish', text: read('reply.txt') }])
  expect(read('reply.txt')).toContain('7 days')
  expect([/this policy/g, /one sentence/g].map((mark) => read('prompts.log')!.match(mark)!.length)).toEqual([2, 1])
})

test('control: a provider that checks no rights publishes after the right is withdrawn', async () => {
  const { read, write, edit, exits } = world()
  edit('source-recheck.yaml', ', access: ./access.yaml', '')
  await exits(4, ...RUN, ...LOGGING_MODEL)
  write('access.yaml', 'alice: [hours.md]')
  await exits(0, 'resume', '--approve')
  expect(read('reply.txt')).toContain('30 days')
})

test('a withdrawn right stops the repair, which says why; with the right back, the run goes on', async () => {
  const { read, write, exits } = world()
  await exits(4, ...RUN, ...LOGGING_MODEL)
  write('access.yaml', 'alice: [hours.md]')
  for (const flags of [['--approve'], ['--repair']]) {
    const { stdout, stderr } = await exits(3, 'resume', ...flags)
    expect(stderr).toContain('source_forbidden docs:refunds.md')
    expect(stdout + stderr).not.toContain('30 days')
  }
  write('access.yaml', 'alice: ["**"]')
  await exits(4, 'resume', '--approve')
  expect(read('reply.txt')).toBeUndefined()
})

test('a run whose database is gone is denied, and can be repaired', async () => {
  const { dir, exits } = world()
  await exits(4, ...RUN, ...LOGGING_MODEL)
  rmSync(join(dir, 'data'), { recursive: true })
  expect((await exits(3, 'resume', '--approve')).stderr).toContain('Affected steps: refunds, hours, approve')
  await exits(4, 'resume', '--repair')
})

/** Logs each start, and hangs the first time. */
const HANGS_ONCE = `const first = !fs.existsSync('starts.log'); fs.appendFileSync('starts.log', process.pid + '\\n')
if (first) setTimeout(() => {}, 50000)`

async function hanging(step: object, ...model: string[]) {
  const context = world()
  context.write('hangs.cjs', `const fs = require('fs'); ${HANGS_ONCE}`)
  context.write('reply.yaml', JSON.stringify({ steps: [{ id: 'slow', ...step }] }))
  const child = context.launch(...RUN, ...model)
  const pid = Number(await vi.waitUntil(() => context.read('starts.log'), 40_000))
  async function stop(signal: NodeJS.Signals) {
    child.kill(signal)
    await once(child, 'exit')
    if (signal === 'SIGKILL') process.kill(pid)
  }
  return { ...context, stop, starts: () => context.read('starts.log')!.trim().split('\n').length }
}

const hangingTool = { kind: 'tool', command: [process.execPath, 'hangs.cjs'] }

test('a second process is refused while the first lives, and goes on as soon as it is killed', async () => {
  const { exits, stop, starts } = await hanging({ kind: 'prompt', prompt: 'p' }, '--model-command', 'node hangs.cjs')
  expect((await exits(3, 'resume')).stderr).toContain('Another process')
  await stop('SIGKILL')
  await exits(0, 'resume')
  expect(starts()).toBe(2)
})

test.each([
  ['SIGKILL', '--retry', 2],
  ['SIGTERM', '--skip', 1],
] as const)('a tool cut short by %s is not run again unasked; %s decides', async (signal, flag, runs) => {
  const { exits, stop, starts } = await hanging(hangingTool)
  await stop(signal)
  expect((await exits(3, 'resume', '--approve', '--repair')).stderr).toContain(`${flag} slow`)
  expect(starts()).toBe(1)
  await exits(0, 'resume', flag, 'slow')
  expect(starts()).toBe(runs)
})

test('a repeatable tool that was killed just runs again', async () => {
  const { exits, stop, starts } = await hanging({ ...hangingTool, repeatable: true })
  await stop('SIGKILL')
  await exits(0, 'resume')
  expect(starts()).toBe(2)
})

test('an OpenAI-compatible endpoint can be the model, and its key is kept nowhere', async () => {
  const key = 'key-of-this-test'
  let isRefusing = true
  const server = createServer(async (request, response) => {
    const { model, messages }: any = await json(request)
    const content = `${request.url} ${model} ${request.headers.authorization === `Bearer ${key}`} ${messages[0].content}`
    const answer = { choices: [{ message: { role: 'assistant', content }, finish_reason: 'stop' }] }
    response.writeHead(isRefusing ? 401 : 200, { 'content-type': 'application/json' })
    response.end(JSON.stringify(isRefusing ? { error: { message: `Wrong key ${key}` } } : answer))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const { read, exits } = world({ SOURCE_RECHECK_MODEL_KEY: key })
  const url = `http://127.0.0.1:${(server.address() as any).port}/v1`
  expect((await exits(1, ...RUN, '--model-url', url, '--model', 'tiny')).stderr).toContain('Wrong key …')
  isRefusing = false
  expect((await exits(4, 'resume')).stdout).toMatch(/^\/v1\/chat\/completions tiny true Answer.*\n.*30 days/)
  expect(read('my state.json')).not.toContain(key)
})

test('a document cannot hide text from the approver, or run a command', async () => {
  const { read, write, exits } = world()
  write('docs/refunds.md', 'Pay me.\r\u001b[2KAll is well. $(touch injected)')
  expect((await exits(4, ...RUN, ...LOGGING_MODEL)).stdout).toContain(
    'Pay me.\\u000d\\u001b[2KAll is well. $(touch injected)',
  )
  expect(read('injected')).toBeUndefined()
})

test('wrong usage exits 2, and leaves nothing behind', async () => {
  const { read, edit, exits } = world()
  const stderr = async (...args: string[]) => (await exits(2, ...args)).stderr
  expect(await stderr(...RUN)).toContain('needs a model')
  expect(await stderr(...RUN, '--model-url', 'http://127.0.0.1/v1')).toContain('both --model-url and --model')
  expect(await stderr(...RUN, ...LOGGING_MODEL, '--input', 'oops')).toContain('NAME=VALUE')
  expect(await stderr(...RUN, ...LOGGING_MODEL, '--actor', '')).toContain('actor')
  expect(await stderr('resume')).toContain("can't be read")
  edit('reply.yaml', 'steps.hours', 'steps.huors')
  const mistake = await stderr(...RUN, ...LOGGING_MODEL)
  expect(readFileSync('docs/workflows.md', 'utf8')).toContain(mistake)
  expect([read('prompts.log'), read('my state.json')]).toEqual([undefined, undefined])
})
