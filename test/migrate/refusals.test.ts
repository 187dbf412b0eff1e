import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { createGateway } from '../../src/index.js'
import { freePort } from '../support/postgres-server.mjs'
import { atEnd, queryPostgres, scratchDir, scratchPostgres } from '../support/scratch.js'
import { ADD_RAW_COLUMNS, asNewRole, filesBeside, migrate, newSource, SECRET, tablesIn, tool } from './support.js'

let target: string
beforeAll(async () => {
  target = await scratchPostgres()
})

function expectEnd(result, status: number, message: RegExp) {
  expect(result).toMatchObject({ status, stderr: expect.stringMatching(message) })
  expect(result.stdout + result.stderr).not.toContain(SECRET)
}

const setActor = (value: string) => `update runs set actor = '${SECRET}' || ${value} where seq = 2`
const LOOSE_WRITES = `drop table writes; create table writes (step, record, provider, source_id, from_hash, to_hash, mutation);
  insert into writes values ('s', 1.5, '${SECRET}', 'a', null, null, null)`

test.each([
  ['raw columns', ADD_RAW_COLUMNS, /resolve_goal.*--scrub/],
  ['a NUL', setActor('char(0)'), /runs\.actor holds text with a NUL/],
  ['invalid UTF-8', setActor("x'c328'"), /runs\.actor .*not valid UTF-8/],
  ['a byte that closes a value', setActor("x'ff'"), /runs\.actor .*not valid UTF-8/],
  ['a value of another type', LOOSE_WRITES, /writes\.record holds a value that is not integer/],
  ['a value too long for an index', setActor('hex(randomblob(4000))'), /runs is too long.*runs_by_actor/],
  ['a broken check', `pragma ignore_check_constraints = on; update runs set origin = '${SECRET}'`, /runs_origin_check/],
  ['a repeated key', `drop index runs_by_uid; update runs set uid = '${SECRET}'`, /runs_by_uid/],
  ['more than a store', 'create table notes (a); alter table runs add note text', /table notes, column runs\.note/],
  ['a table missing', 'drop table writes', /lacks table writes/],
  ['a newer version', 'insert into schema_migrations values (999)', /version 999.*Upgrade/],
  ['no version', 'drop table schema_migrations', /not a source-recheck store/],
])('a source with %s is refused, by a dry run too', async (_, sql, message) => {
  const source = newSource({ sql })
  const files = filesBeside(source)
  for (const flags of [['--dry-run'], []]) expectEnd(await migrate(source, target, ...flags), 3, message)
  expect([await tablesIn(target), filesBeside(source)]).toEqual([[], files])
})

test('a dry run of a good source reports its rows and writes nothing', async () => {
  const { stdout } = await migrate(newSource(), target, '--dry-run')
  expect(stdout).toMatch(/^runs +3$.*would succeed/ms)
  expect(await tablesIn(target)).toEqual([])
})

test('a source that an idle embedded gateway has open is refused', async () => {
  const source = newSource()
  const gateway = await createGateway({ database: source, providers: {} })
  expectEnd(await migrate(source, target), 3, /being served/)
  await gateway.close()
  expect((await migrate(source, target, '--dry-run')).status).toBe(0)
})

test('a target with any table is refused, also one that a server only started on', async () => {
  const [source, used] = [newSource(), await scratchPostgres()]
  await queryPostgres(used, 'create table invoices ()')
  expectEnd(await migrate(source, used), 3, /other data, in invoices/)
  await queryPostgres(used, 'drop table invoices')
  await (await createGateway({ database: used, providers: {} })).close()
  expectEnd(await migrate(source, used), 3, /other data.*first starts/)
})

test('a target in an encoding that lacks characters is refused', async () => {
  const name = `${new URL(target).pathname.slice(1)}_latin`
  await queryPostgres(target, `create database ${name} template template0 encoding 'LATIN1' locale 'C'`)
  atEnd(() => queryPostgres(target, `drop database ${name} with (force)`))
  expectEnd(await migrate(newSource(), `${target}_latin`), 3, /LATIN1.*UTF8/)
})

test('each kind of bad file has its own message, and nothing is created', async () => {
  const whole = readFileSync(newSource({ runs: 500 }))
  const dir = scratchDir({ text: 'hello', empty: '', half: whole.subarray(0, 8192), nearly: whole.subarray(0, -1) })
  const files = filesBeside(join(dir, 'text'))
  const messages = {
    typo: /does not exist/,
    text: /not a SQLite/,
    empty: /is empty/,
    half: /cut short/,
    nearly: /cut short/,
  }
  for (const [name, message] of Object.entries(messages)) {
    expectEnd(await migrate(join(dir, name), target), 1, message)
    expectEnd(await tool('scrub', '--database', join(dir, name)), 1, message)
  }
  expect(filesBeside(join(dir, 'text'))).toEqual(files)
  mkdirSync(join(dir, 'folder'))
  expectEnd(await migrate(join(dir, 'folder'), target), 1, /not a file/)
})

test('each kind of bad target has its own message, without the password', async () => {
  const source = newSource()
  const { url } = await asNewRole(target)
  const nowhere = `127.0.0.1:${await freePort()}/db`
  await queryPostgres(target, 'revoke create on schema public from public')
  expectEnd(await migrate(source, url, '--dry-run'), 1, /lacks a right.*schema public/)
  expectEnd(await migrate(source, `${url}_typo`), 1, /does not exist.*create the database/)
  expectEnd(await migrate(source, url.replace('role_', 'typo_')), 1, /refused the login/)
  expectEnd(await migrate(source, `postgres://alice:${SECRET}@${nowhere}`), 1, /Can't reach Postgres/)
  expectEnd(await migrate(source, `postgres://alice:1/${SECRET}@${nowhere}`), 2, /Percent-encode/)
  expectEnd(await migrate(source, `mysql://alice:${SECRET}@${nowhere}`), 2, /must be a postgres/)
  expectEnd(await migrate(url, target), 2, /URL was given/)
  expectEnd(await migrate(source, target, `--targte=${url}`), 2, /unknown option/)
  expectEnd(await tool('scrub', '--database', `host=db password=${SECRET}`), 1, /does not exist/)
})

test('a role that owns only a schema can migrate into it', async () => {
  const shared = await scratchPostgres()
  const { role, url } = await asNewRole(shared)
  await queryPostgres(shared, `create table public.runs (); create schema "Re check" authorization ${role}`)
  expect((await migrate(newSource(), `${url}?search_path=%22Re%20check%22`)).status).toBe(0)
  expect(await queryPostgres(shared, 'select count(*)::int from "Re check".runs')).toEqual([{ count: 3 }])
})
