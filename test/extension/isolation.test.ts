import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect, test, vi } from 'vitest'
import { atEnd, scratchDir } from '../support/scratch.js'

const query = `with recursive up(n) as (select 1 union all select n + 1 from up where :actor = 'bob')
               select 'a' as id, max(n) as text from up where 'a' in (:ids)`

const processes = () =>
  execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/ +/))
    .map(([pid, ppid, state]) => ({ pid: Number(pid), ppid: Number(ppid), state }))

const living = (pids: number[]) => processes().filter(({ pid, state }) => pids.includes(pid) && !state?.startsWith('Z'))

/** A program that reads and searches, never calls `close`, and runs `last` once its input ends. */
async function startProgram(last: string) {
  const script = `
    import { providersSchema } from '#built/extension/config.js'
    import { openProviders } from '#built/extension/open.js'
    const providers = { rows: { type: 'sql', database: 'rows.db', query: ${JSON.stringify(query)} }, docs: { type: 'files', root: '.' } }
    const reader = await openProviders(providersSchema.parse(providers), { baseDir: process.argv[1] })
    const asker = { project: 'default', actor: 'alice', run: 'r1' }
    const { signal } = new AbortController()
    const read = (actor) => reader.read({ ...asker, actor }, [{ provider: 'rows', id: 'a', content: true }], signal)
    const [{ readings }, found] = await Promise.all([read('alice'), reader.search(asker, { provider: 'docs', goal: 'a', limit: 1 }, signal)])
    console.log(readings[0].ok && found.ok)
    await process.stdin.toArray()
    ${last}`
  const program = spawn(process.execPath, ['--input-type=module', '-e', script, scratchDir({ 'rows.db': '' })])
  atEnd(() => program.kill('SIGKILL'))
  expect(String(await once(program.stdout, 'data'))).toContain('true')
  const children = processes().flatMap(({ pid, ppid }) => (ppid === program.pid ? [pid] : []))
  expect(children).toHaveLength(2)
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
    await vi.waitFor(() => expect(living(children)).toEqual([]), { timeout: 10_000, interval: 250 })
  } finally {
    for (const { pid } of living(children)) process.kill(pid, 'SIGKILL')
  }
})
