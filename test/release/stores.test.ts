// Each folder of test/fixtures/stores was written by a release. Its keys were made for it, and guard nothing.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { connectSqlite } from '../../src/sqlite/driver.js'
import { upgradeStatements } from '../../src/store/migrations/index.js'
import { runCommand, startGateway } from '../support/gateway.js'
import { outcome, success } from '../support/project.js'
import { queryPostgres, scratchDir, scratchPostgres } from '../support/scratch.js'

const FIXTURES = 'test/fixtures/stores'
const P = '/v1/projects/default'

const places = {
  sqlite: async (dir: string) => join(dir, 'store.db'),
  async postgres(dir: string) {
    const url = await scratchPostgres()
    await queryPostgres(url, readFileSync(join(dir, 'postgres.sql'), 'utf8'))
    return url
  },
  async 'postgres, by storage-migrate'(dir: string) {
    const [source, target] = [join(dir, 'store.db'), await scratchPostgres()]
    await (await startGateway({ dir, database: source })).stop()
    const moved = await runCommand('storage-migrate', [
      'migrate',
      '--source',
      source,
      '--target',
      target,
      '--migration-id',
      'test',
    ])
    expect(moved.status, moved.stderr).toBe(0)
    return target
  },
}

describe.each(readdirSync(FIXTURES))('the store of release %s', (release) => {
  const { settings, key, gates, records, checkpoint, bundle } = JSON.parse(
    readFileSync(join(FIXTURES, release, 'answers.json'), 'utf8'),
  )

  function copy() {
    const dir = scratchDir()
    cpSync(join(FIXTURES, release), dir, { recursive: true })
    return dir
  }

  test.each(Object.keys(places))(
    'gives the same answers, takes new work and passes the audit, on %s',
    async (place) => {
      const dir = copy()
      const gateway = await startGateway({ ...settings, dir, database: await places[place](dir) })
      const call = (method: string, path: string, body?: object) => gateway.call(method, P + path, body, { key })
      for (const [path, record] of Object.entries<object>(records))
        expect(success(await call('GET', path)), path).toMatchObject(record)
      for (const [step, codes] of Object.entries(gates)) {
        const { decision } = (await call('POST', '/runs/chat/gate', { uses: [{ step }] })).body
        expect(
          decision.reasons.map(({ code }) => code),
          step,
        ).toEqual(codes)
      }
      expect(outcome(await call('POST', '/runs/chat/steps', { name: 'new', uses: 'all' }))).toBe('allow')
      writeFileSync(join(dir, 'checkpoint'), checkpoint)
      const audit = await runCommand('source-recheck', ['audit', '--checkpoint', 'checkpoint'], { cwd: dir })
      expect(audit.status, audit.stdout + audit.stderr).toBe(0)
    },
  )

  test('its proof still verifies', async () => {
    const cwd = scratchDir({ 'bundle.json': JSON.stringify(bundle) })
    const verified = await runCommand(
      'source-recheck',
      ['verify', 'bundle.json', '--key', records['/ledger/keys'].keys[0]],
      { cwd },
    )
    expect(verified.status, verified.stderr).toBe(0)
  })

  test('the migrations that made it have not been edited', () => {
    const [released, rebuilt] = [connectSqlite(join(copy(), 'store.db')), connectSqlite(':memory:')]
    const version = released.prepare('select max(version) from schema_migrations').pluck().get() as number
    for (const sql of upgradeStatements('sqlite', 0, version)) rebuilt.exec(sql)
    const [before, now] = [released, rebuilt].map((db) =>
      db.prepare('select sql from sqlite_schema order by name').all(),
    )
    released.close()
    expect(now).toEqual(before)
  })
})
