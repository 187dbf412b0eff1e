import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { expect, test, vi } from 'vitest'
import { atEnd, scratchDir } from '../support/scratch.js'

const query = `with recursive up(n) as (select 1 union all select n + 1 from up where :actor = 'bob')
               select 'a' as id, max(n) as text from up where 'a' in (:ids)`

function isRunning(pid: number): boolean {
  try {
    // In a container nobody may reap an orphan, and it stays as a zombie.
    return process.kill(pid, 0) && !(existsSync('/proc/self') && readFileSync(`/proc/${pid}/stat`).includes(') Z '))
  } catch {
    return false
  }
}

/** A program that reads and searches, never calls `close`, and runs `last` once its input ends. */
async function startProgram(last: string) {
  const script = `
    import { subscribe } from 'node:diagnostics_channel'
    import { providersSchema } from '#built/extension/config.js'
    import { openProviders } from '#built/extension/open.js'
    const children = []
    subscribe('child_process', (started) => children.push(started.process))
    const providers = { rows: { type: 'sql', database: 'rows.db', query: ${JSON.stringify(query)} }, docs: { type: 'files', root: '.' } }
    const reader = await openProviders(providersSchema.parse(providers), { baseDir: process.argv[1] })
    const asker = { project: 'default', actor: 'alice', run: 'r1' }
    const { signal } = new AbortController()
    const read = (actor) => reader.read({ ...asker, actor }, [{ provider: 'rows', id: 'a', content: true }], signal)
    const [{ readings }, found] = await Promise.all([read('alice'), reader.search(asker, { provider: 'docs', goal: 'a', limit: 1 }, signal)])
    console.log(JSON.stringify({ ok: readings[0].ok && found.ok, children: children.map(({ pid }) => pid) }))
    await process.stdin.toArray()
    ${last}`
  const program = spawn(process.execPath, ['--input-type=module', '-e', script, scratchDir({ 'rows.db': '' })])
  atEnd(() => program.kill('SIGKILL'))
  const { ok, children } = JSON.parse(String(await once(program.stdout, 'data')))
  expect([ok, children.map(isRunning)]).toEqual([true, [true, true]])
  return { program, children }
}

test.each([
  ['forgets to close', ''],
  ['is killed during a query without end', "read('bob'); setTimeout(() => process.kill(process.pid, 'SIGKILL'), 500)"],
])('child processes end with a program that %s', async (_, last) => {
  const { program, children } = await startProgram(last)
  program.stdin.end()
  await once(program, 'exit')
  try {
    await vi.waitFor(() => expect(children.filter(isRunning)).toEqual([]), { timeout: 10_000, interval: 250 })
  } finally {
    for (const pid of children.filter(isRunning)) process.kill(pid, 'SIGKILL')
  }
})
