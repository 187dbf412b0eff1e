import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { connectSqlite } from '../../src/sqlite/driver.js'
import { runCommand, spawnGateway } from '../support/gateway.js'
import { newProject, outcome } from '../support/project.js'
import { scratchDir } from '../support/scratch.js'

// No Node can load both drivers. An installation made on Node 20 holds both, so a newer Node can run from it too.
const newer = process.env.NEWER_NODE
const isLeftOut = !newer && process.env.CI !== 'true'
if (isLeftOut)
  process.stderr.write('LEFT OUT: one store under both SQLite drivers. On Node 20, set NEWER_NODE to a newer `node`.\n')

function driverOf(node: string) {
  const script = `
    import { connectSqlite } from '#built/sqlite/driver.js'
    connectSqlite(':memory:').close()
    console.log(process.report.getReport().sharedObjects.join().match(/better-sqlite3[^/\\\\]*/)[0])`
  return execFileSync(node, ['--input-type=module', '-e', script], { encoding: 'utf8' }).trim()
}

test.skipIf(isLeftOut).each([
  ['12', [process.execPath, newer!], ['better-sqlite3', 'better-sqlite3-13']],
  ['13', [newer!, process.execPath], ['better-sqlite3-13', 'better-sqlite3']],
])('a store that version %s made is continued by the other, also after a crash', async (_, nodes, drivers) => {
  expect(nodes.map(driverOf)).toEqual(drivers)
  const [first, second] = nodes
  const dir = scratchDir({ 'docs/größe 😀.md': 'kept', 'docs/edited.md': 'before' })
  const setup = { dir, database: join(dir, 'store.db'), providers: { docs: { type: 'files', root: 'docs' } } }

  let gateway = await spawnGateway({ ...setup, node: first })
  const project = await newProject(gateway)
  const run = await project.newRun()
  const kept = await run.step('kept', [{ provider: 'docs', id: 'größe 😀.md' }])
  const edited = await run.step('edited', [{ provider: 'docs', id: 'edited.md' }])
  writeFileSync(join(dir, 'docs/edited.md'), 'after')

  let last = kept
  for (const node of [second, first]) {
    // What was written stays in the log, for the other driver to recover.
    await gateway.stop('SIGKILL')
    project.gateway = gateway = await spawnGateway({ ...setup, node })
    expect(outcome(await run.gate([last]))).toBe('allow')
    expect(outcome(await run.gate([edited]))).toEqual(['source_changed edited.md'])
    last = await run.step('next', [], [last])
  }
  await gateway.stop()
  for (const node of nodes) {
    const { status, stdout, stderr } = await runCommand('source-recheck', ['audit'], { cwd: dir, node })
    expect([status, stderr], stdout).toEqual([0, ''])
  }
})

// SQLite renders a row, and the drivers hold different versions of it.
test.skipIf(isLeftOut)('a row that was read under one driver passes under the other', async () => {
  const dir = scratchDir()
  const db = connectSqlite(join(dir, 'app.db')).exec('create table things (id, a, b)')
  const values = [...fc.sample(fc.double({ noNaN: true }), { seed: 1, numRuns: 40 }), 49.47, 2n ** 63n - 1n]
  const rows = [...values, 'a\0b "\u007f 😀', Buffer.from([0, 255]), null].map((value, index) => [`r${index}`, value])
  for (const row of rows) db.prepare('insert into things values (?, ?, 1)').run(row)
  db.close()
  const providers = { rows: { type: 'sql', database: 'app.db', query: 'select * from things where id in (:ids)' } }
  const setup = { dir, database: join(dir, 'store.db'), providers }

  const gateway = await spawnGateway(setup)
  const project = await newProject(gateway)
  const run = await project.newRun()
  const step = await run.step(
    'read',
    rows.map(([id]) => ({ provider: 'rows', id })),
  )
  await gateway.stop()
  project.gateway = await spawnGateway({ ...setup, node: newer })
  expect(outcome(await run.gate([step]))).toBe('allow')
})
