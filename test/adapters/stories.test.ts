// Each command is a process of its own. Temporal's stories, which need a server, are in temporal.test.ts.
import { describe, expect, test } from 'vitest'
import { ADMIN_KEY, startGateway } from '../support/gateway.js'
import { scratchPostgres } from '../support/scratch.js'
import { example, NEW_REPLY, newDesk, OLD_REPLY } from './support/desk.js'

describe.each(['langgraph', 'ai-sdk'])('the %s example', (engine) => {
  async function paused(...flags: string[]) {
    const desk = newDesk({ CHECKPOINTS_URL: engine === 'langgraph' ? await scratchPostgres() : '' })
    const main = (status: number, command: string) =>
      desk.exits(status, process.execPath, example(`${engine}/main.mjs`), command, ...flags)
    expect((await main(0, 'start')).sort()).toEqual([
      `approve? ${OLD_REPLY}`,
      'summarised refunds',
      'summarised shipping',
    ])
    return { ...desk, main }
  }

  test('control: with no gate, text from a changed and withdrawn document is published', async () => {
    const desk = await paused('--no-gate')
    desk.change()
    desk.withdraw()
    await desk.main(0, 'approve')
    expect(desk.published()).toBe(OLD_REPLY)
  })

  test('after a change nothing is published, the repair reruns the affected steps, and the new text goes out', async () => {
    const desk = await paused()
    desk.change()
    expect(await desk.main(3, 'approve')).toEqual(['denied: source_changed refunds.md'])
    const redo = engine === 'langgraph' ? ['redo refunds, compose, approve'] : []
    expect(await desk.main(0, 'repair')).toEqual([...redo, 'summarised refunds', `approve? ${NEW_REPLY}`])
    expect(desk.published()).toBeNull()
    expect(await desk.main(0, 'approve')).toEqual(['published'])
    expect(desk.published()).toBe(NEW_REPLY)
  })

  test('after a right is withdrawn the repair stops and says why', async () => {
    const desk = await paused()
    desk.withdraw()
    expect(await desk.main(3, 'approve')).toEqual(['denied: source_forbidden refunds.md'])
    expect((await desk.main(3, 'repair')).at(-1)).toBe('denied: source_forbidden refunds.md')
    expect(desk.published()).toBeNull()
  })
})

test('the Python example is denied after a change and after a withdrawal, and publishes a new draft', async () => {
  const env = { SOURCE_RECHECK_KEY: ADMIN_KEY, SOURCE_RECHECK_URL: '', PYTHONDONTWRITEBYTECODE: '1', no_proxy: '*' }
  const desk = newDesk(env)
  env.SOURCE_RECHECK_URL = (await startGateway({ providers: desk.providers })).url
  const main = (status: number, command: string) => desk.exits(status, 'python3', example('python/main.py'), command)
  await main(0, 'draft')
  desk.change('Rückgabe: 7 Tage ✓')
  expect(await main(3, 'publish')).toEqual(['denied: source_changed refunds.md', 'redo summarise'])
  expect(desk.published()).toBeNull()
  await main(0, 'draft')
  await main(0, 'publish')
  expect(desk.published()).toBe('Rückgabe: 7 Tage ✓')
  desk.withdraw()
  expect(await main(3, 'publish')).toContain('denied: source_forbidden refunds.md')
  expect(await main(3, 'draft')).toContain('denied: source_forbidden refunds.md')
})
