import { execFileSync } from 'node:child_process'
import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { connectSqlite } from '../../src/sqlite/driver.js'
import { atEnd, scratchDir } from '../support/scratch.js'
import { openOne } from './support/reading.js'

const query = 'select id, body as text from things where id in (:ids)'

function create(dir: string, schema: string) {
  const database = join(dir, 'things.db')
  connectSqlite(database).exec(schema).close()
  return { type: 'sql', database, query }
}

const ROWS = "(5, 'five'), (-5, 'minus'), (9007199254740993, 'large'), (1.5, 'real'), ('6', 'text'), ('x', 'word')"

test.each([
  ['a column with no type', `create table things (id, body); insert into things values ${ROWS}`],
  ['a column of type ANY', `create table things (id any, body text) strict; insert into things values ${ROWS}`],
  ['a computed column', `create view things as select column1 as id, column2 as body from (values ${ROWS})`],
])('numbers are found in %s, by their own spelling', async (_, schema) => {
  const { see } = await openOne(create(scratchDir(), schema))
  const others = ['05', '5.0', '9007199254740992', '9'.repeat(30)]
  expect(await see(['5', '-5', '9007199254740993', '1.5', '6', 'x', ...others])).toEqual([
    ...['five', 'minus', 'large', 'real', 'text', 'word'],
    ...others.map(() => 'source_missing'),
  ])
})

test('an idle WAL database in a read-only folder is named as the cause', () => {
  const dir = scratchDir()
  const entry = create(dir, 'pragma journal_mode = wal; create table things (id, body)')
  chmodSync(dir, 0o555)
  atEnd(() => chmodSync(dir, 0o755))
  // No folder is read-only for root, so the program gives up its rights once it has loaded the driver.
  const script = `
    import { connectSqlite } from '#built/sqlite/driver.js'
    import { openSqlite } from '#built/extension/providers/sql/sqlite.js'
    connectSqlite(':memory:').close()
    if (process.getuid() === 0) process.setuid(65534)
    await openSqlite(${JSON.stringify(entry)}, { baseDir: '.' })
      .recheck({ sources: [{ id: 'a' }] })
      .catch(({ code, message, fix }) => console.log(code, message, fix))`
  const said = execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' })
  expect(said).toMatch(/^provider_unavailable .*WAL mode in a read-only folder.*journal_mode/)
})
