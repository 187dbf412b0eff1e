import { expect, test } from 'vitest'
import { providersSchema } from '../../src/extension/config.js'
import { defineProvider } from '../../src/extension/index.js'
import { settingsOf } from '../../src/extension/settings.js'
import { firstMistake, pathText } from '../../src/protocol/issues.js'
import { scratchDir } from '../support/scratch.js'
import { openOne } from './support/reading.js'

const query = 'select * from t where id in (:ids)'

test.each([
  [{ type: 'file' }, 'p.type must be one of files, git, sql, web, s3, mcp, http, module'],
  ['./docs', 'p must be a map'],
  [{ type: 'files' }, 'p.root is required'],
  [{ type: 'files', root: '.', acess: 'a' }, 'p.acess is not a known field'],
  [{ type: 'files', root: '.', access: null }, 'p.access must be the path of a file, or a map'],
  [{ type: 'files', root: '.', access: { type: 'opa' } }, 'p.access.type must be authzen or module'],
  [{ type: 'files', root: '.', access: { type: 'authzen' } }, 'p.access.url is required'],
  [{ type: 'files', root: '.', access: { type: 'module', path: 'a', url: 'b' } }, 'p.access.url is not a known field'],
  [{ type: 'files', root: '.', maxConcurrent: 0 }, 'p.maxConcurrent must be a whole number'],
  [{ type: 'files', root: '.', batchSize: 0 }, 'p.batchSize must be a whole number from 1 to 10,000'],
  [{ type: 'files', root: '.', projects: 'default' }, 'p.projects must be a list'],
  [{ type: 'http', url: 'localhost:9000' }, 'p.url must be a URL that starts with http'],
  [{ type: 'http', url: 'http://a:b@localhost' }, 'p.url must not hold a user or password'],
  [{ type: 'http', url: 'http://localhost', token: '' }, 'p.token must not be empty'],
  [{ type: 'web', url: 'http://localhost?a' }, 'p.url must not have a query'],
  [{ type: 'git', repo: '.', ref: 'main~1' }, 'p.ref must be the name of a branch or tag'],
  [{ type: 'sql', database: 'mysql://localhost', query }, 'p.database must be a postgres:// URL'],
  [{ type: 'sql', database: 'a.db', query: `select 1 -- ${query}` }, 'p.query must select rows with "in (:ids)"'],
  [{ type: 'sql', database: 'a.db', query, actorRole: true }, 'p.actorRole needs Postgres'],
  [{ type: 'http', url: 'http://localhost', credentials: 'a', token: 'b' }, "p.token can't be used with credentials"],
  [{ type: 'mcp', url: 'http://localhost', credentials: 'a', token: 'b' }, "p.token can't be used with credentials"],
  [
    { type: 'web', url: 'http://localhost', credentials: 'a', headers: { Authorization: 'b' } },
    "p.headers.Authorization can't",
  ],
  [{ type: 'web', url: 'http://localhost', credentials: 'a', actorHeader: 'authorization' }, "p.actorHeader can't"],
  [{ type: 'mcp', command: 'a', credentials: 'a' }, 'p.credentials needs url'],
  [{ type: 'web', url: 'http://localhost', redirectHosts: ['*'] }, 'p.redirectHosts[0] must be a host'],
  [{ type: 'mcp' }, 'p.command is required'],
  [{ type: 'mcp', command: 'a', url: 'http://localhost' }, "p.command can't be used with url"],
  [{ type: 'mcp', command: 'a', tool: 'read' }, 'p.argument is required with tool'],
  [{ ...defineProvider({}), match: 'loose' }, 'p.match must be exact, passage or access'],
])('%j: %s', (entry, expected) => {
  const { path, message } = firstMistake(providersSchema.safeParse({ p: entry }).error!.issues)
  expect(`${pathText(path)} ${message}`).toContain(expected)
})

test('numbers and flags may come from the environment', () => {
  const { p } = providersSchema.parse({ p: { type: 'files', root: '.', batchSize: '50', writable: 'false' } })
  expect(p).toMatchObject({ batchSize: 50, writable: false, match: 'exact' })
})

const recheck = `({ sources }) => ({ sources: sources.map(({ id }) => ({ id, status: 'ok', text: id })) })`
const dir = scratchDir({
  'plain.mjs': `export default { recheck: ${recheck} }`,
  'named.mjs': `export const recheck = ${recheck}`,
  'compiled.cjs': `exports.default = { recheck: ${recheck} }`,
  'bare.mjs': 'export default {}',
  'none.mjs': 'export const other = 1',
  'throws.mjs': 'throw new Error("SECRET")',
})

test.each([
  ['plain.mjs', 'a'],
  ['named.mjs', 'a'],
  ['compiled.cjs', 'a'],
  ['bare.mjs', 'provider_unsupported'],
])('the module %s loads', async (path, seen) => {
  expect(await (await openOne({ type: 'module', path }, dir)).see(['a'])).toEqual([seen])
})

test.each([
  ['absent.mjs', 'does not exist'],
  ['none.mjs', 'exports no provider'],
  ['throws.mjs', 'it threw Error. Run'],
])('the module %s is a mistake in the configuration', async (path, cause) => {
  const message = expect.stringMatching(new RegExp(`^providers\\.p\\.path .*${cause}`))
  await expect(openOne({ type: 'module', path }, dir)).rejects.toMatchObject({ name: 'ConfigError', message })
})

test.each([
  [{ type: 'web', url: 'http://localhost' }, false],
  [{ type: 'web', url: 'http://localhost', actorHeader: 'x-user' }, true],
  [{ type: 'web', url: 'http://localhost', actorHeader: 'x-user', sameForAll: true }, false],
  [{ type: 'web', url: 'http://localhost', credentials: 'a' }, true],
  [{ type: 'mcp', command: 'a' }, true],
  [{ type: 'mcp', command: 'a', sameForAll: 'true' }, false],
  [{ type: 'sql', database: 'a.db', query: `${query} -- :actor` }, false],
  [{ type: 'sql', database: 'a.db', query: `${query} and owner = :actor` }, true],
  [{ type: 'sql', database: 'postgres://localhost', query, actorRole: true }, true],
  [{ type: 'sql', database: 'postgres://localhost', query, actorSetting: 'app.actor' }, true],
  [{ type: 'http', url: 'http://localhost' }, false],
])('the text of %j depends on the actor: %s', (entry, expected) => {
  expect(settingsOf(providersSchema.parse({ p: entry }).p!).textDependsOnActor).toBe(expected)
})
