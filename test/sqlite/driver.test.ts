import { execFileSync } from 'node:child_process'
import { cpSync, readFileSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { connectSqlite, isSqliteError } from '../../src/sqlite/driver.js'
import { runCommand } from '../support/gateway.js'
import { scratchDir } from '../support/scratch.js'

const isCurrent = Number(process.versions.napi) >= 10
const [name, major] = isCurrent ? ['better-sqlite3-13', 13] : ['better-sqlite3', 12]

const evaluate = (script: string, { cwd = '.', flags = [] as string[] } = {}) =>
  execFileSync(process.execPath, [...flags, '--input-type=module', '-e', script], { cwd, encoding: 'utf8' }).trim()

test('text, blobs and 64-bit integers come back whole', () => {
  const values = ['before\0after \u{1f600}', Buffer.from([0, 255, 0]), 2n ** 63n - 1n]
  const db = connectSqlite(':memory:').exec('create table t (a, b, c)')
  db.prepare('insert into t values (?, ?, ?)').run(...values)
  expect(db.prepare('select * from t').raw().safeIntegers().get()).toEqual(values)
  db.close()
})

test("SQLite's errors are told from the driver's", () => {
  const db = connectSqlite(':memory:')
  expect(() => db.exec('nonsense')).toThrow(expect.toSatisfy(isSqliteError))
  db.close()
  expect(() => db.exec('select 1')).toThrow(expect.toSatisfy((error) => !isSqliteError(error)))
})

describe('a broken installation', () => {
  function failureIn(dir: string) {
    cpSync('dist/src/sqlite/driver.js', join(dir, 'driver.mjs'))
    const script = `
      import { connectSqlite } from './driver.mjs'
      try { connectSqlite(':memory:') } catch (error) { console.log(String(error)) }`
    return evaluate(script, { cwd: dir, flags: ['--no-global-search-paths'] })
  }

  test('without the package, is told what to install', () => {
    expect(failureIn(scratchDir())).toMatch(
      new RegExp(`^DriverError: .* needs better-sqlite3 ${major}, which is not installed. Run .npm install`),
    )
  })

  test('with a version that would crash this Node, does not load it', () => {
    const version = isCurrent ? '12.11.1' : '13.2.0'
    const dir = scratchDir({
      [`node_modules/${name}/package.json`]: JSON.stringify({ version }),
      [`node_modules/${name}/index.js`]: 'process.abort()',
    })
    expect(failureIn(dir)).toContain(`needs better-sqlite3 ${major}, but ${version} is installed. Run \`npm install`)
  })

  test('without the native part, is given a script that the package has', () => {
    const dir = realpathSync(scratchDir())
    const parts = [`${name}/package.json`, `${name}/lib`, ...(isCurrent ? [] : ['bindings', 'file-uri-to-path'])]
    for (const part of parts) cpSync(join('node_modules', part), join(dir, 'node_modules', part), { recursive: true })
    const [, folder, script] = failureIn(dir).match(/is not built\. Run `npm --prefix "(.*)" run (.*)`/)!
    expect(JSON.parse(readFileSync(join(folder!, 'package.json'), 'utf8')).scripts[script!]).toContain('node-gyp')
  })
})

describe('a driver that can not be loaded is named as the cause', () => {
  const CAUSE = /The native part of better-sqlite3 1[23] can't be loaded \(.*addon.*\)\. Run `npm --prefix/
  const flags = ['--no-addons']
  const env = { NODE_OPTIONS: '--no-addons' }

  test('by the store', async () => {
    const cwd = scratchDir({ 'source-recheck.yaml': 'database: store.db\nlisten: 127.0.0.1:0' })
    const { status, stderr } = await runCommand('source-recheck', ['serve'], { cwd, env })
    expect([status, stderr]).toEqual([1, expect.stringMatching(CAUSE)])
  })

  test('by storage-migrate', async () => {
    const file = join(scratchDir(), 'store.db')
    cpSync('test/fixtures/stores/0.1.0/store.db', file)
    const args = ['backup', '--source', file, '--output', `${file}.copy`]
    const { status, stderr } = await runCommand('storage-migrate', args, { env })
    expect([status, stderr]).toEqual([1, expect.stringMatching(CAUSE)])
  })

  test('by the sql provider', () => {
    const script = `
      import { openSqlite } from '#built/extension/providers/sql/sqlite.js'
      await openSqlite({ database: 'app.db' }, { baseDir: '.' })
        .recheck({ sources: [{ id: 'a' }] })
        .catch(({ code, fix }) => console.log(code, fix))`
    expect(evaluate(script, { flags })).toMatch(new RegExp(`^provider_unavailable ${CAUSE.source}`))
  })

  test("by a workflow's lock", () => {
    const script = `
      import { lockState } from '#built/wfcompile/lock.js'
      try { lockState(${JSON.stringify(join(scratchDir(), 'state.json'))}) } catch ({ message }) { console.log(message) }`
    expect(evaluate(script, { flags })).toMatch(CAUSE)
  })
})
