import { join } from 'node:path'
import { expect, test } from 'vitest'
import { connectSqlite } from '../../src/sqlite/driver.js'
import { policyServer } from '../extension/rights/support.js'
import { listen } from '../extension/support/reading.js'
import { runCommand } from '../support/gateway.js'
import { scratchDir } from '../support/scratch.js'

const files = {
  'access.yaml': 'alice: ["public/**"]',
  'open.yaml': '"*": ["**"]',
  'nobody.mjs': 'export default () => []',
  'throws.mjs': 'export default () => { throw new Error("SECRET") }',
  'hangs.mjs': 'export default () => new Promise(() => {})',
  'own.mjs': 'export default ({ actor }) => (actor === "alice" ? "SECRET-of-alice" : null)',
  'none.mjs': 'export default () => null',
  'shared.mjs': 'export default () => "SECRET-of-alice"',
  'expired.mjs': 'export default ({ actor }) => (actor === "alice" ? "SECRET-expired" : null)',
  'provider.mjs':
    'export const recheck = ({ sources }) => ({ sources: sources.map(({ id }) => ({ id, status: "missing" })) })',
}

async function doctor(providers: object) {
  const cwd = scratchDir({ ...files, 'source-recheck.yaml': JSON.stringify({ providers }) })
  const database = connectSqlite(join(cwd, 'notes.db'))
  database.exec('create table notes (id text, text text, owner text)')
  database.close()
  const { status, stdout, stderr } = await runCommand('source-recheck', ['doctor', '--json', '--actor', 'alice'], {
    cwd,
  })
  expect(stdout + stderr).not.toContain('SECRET')
  const findings = JSON.parse(stdout).findings.slice(2)
  return { status, found: Object.fromEntries(findings.map((it: any) => [it.name.replace('providers.', ''), it])) }
}

async function site() {
  const tokens = new Set<string | undefined>()
  const { url } = await listen(({ headers: { authorization } }, response) => {
    tokens.add(authorization)
    response.writeHead(authorization?.endsWith('expired') ? 401 : 404).end('<Error><Code>NoSuchKey</Code></Error>')
  })
  return { web: { type: 'web', url }, url, tokens }
}

test('says of each provider whether rights are checked per actor', async () => {
  const { web, url } = await site()
  const onlyAlice = await policyServer((actor) => ({ decision: actor === 'alice' }))
  const anyone = await policyServer(() => ({ decision: true }))
  const sql = { type: 'sql', database: 'notes.db', query: 'select id, text from notes where id in (:ids)' }
  const cases: Record<string, [object, string, string?]> = {
    web: [web, 'no'],
    s3: [{ type: 's3', endpoint: url, bucket: 'docs', accessKeyId: 'a', secretAccessKey: 'SECRET' }, 'no'],
    sql: [sql, 'no'],
    query: [{ ...sql, query: `${sql.query} and owner = :actor` }, 'maybe'],
    header: [{ ...web, actorHeader: 'x-user' }, 'maybe'],
    code: [{ type: 'module', path: 'provider.mjs' }, 'maybe'],
    file: [{ ...web, access: 'access.yaml' }, 'yes'],
    authzen: [{ ...web, access: onlyAlice.access }, 'yes'],
    module: [{ ...web, access: { type: 'module', path: 'nobody.mjs' } }, 'yes'],
    tokens: [{ ...web, credentials: 'own.mjs' }, 'yes'],
    openFile: [{ ...web, access: 'open.yaml' }, 'maybe', 'lets a made-up actor read'],
    openServer: [{ ...web, access: anyone.access }, 'maybe', 'lets a made-up actor read'],
    sharedToken: [{ ...web, credentials: 'shared.mjs' }, 'maybe', 'may be shared'],
    noToken: [{ ...web, credentials: 'none.mjs' }, 'yes', 'the origin was not tried'],
  }
  const { status, found } = await doctor(Object.fromEntries(Object.entries(cases).map(([name, [it]]) => [name, it])))
  for (const [name, [, perActor, warning]] of Object.entries(cases)) {
    const { detail, rights, warnings } = found[name]
    expect([rights?.perActor, warnings], `${name}: ${detail}`).toEqual([
      perActor,
      warning && [expect.stringContaining(warning)],
    ])
  }
  expect(status).toBe(0)
})

test('is not ready if access or credentials fails, or the origin behind a refusal', async () => {
  const { web, tokens } = await site()
  const broken = await listen((_, response) => response.writeHead(500).end())
  const undecided = await policyServer(() => ({ decision: false, context: { error: { status: 500 } } }))
  const cases: Record<string, [object, string]> = {
    noFile: [{ ...web, access: 'absent.yaml' }, 'absent.yaml'],
    server: [{ ...web, access: { type: 'authzen', url: broken.url } }, 'policy server.*status 500'],
    undecided: [{ ...web, access: undecided.access }, 'no decision'],
    throws: [{ ...web, access: { type: 'module', path: 'throws.mjs' } }, 'access module threw'],
    hangs: [{ ...web, access: { type: 'module', path: 'hangs.mjs' } }, '"access" did not answer'],
    origin: [{ type: 'web', url: broken.url, access: 'access.yaml' }, 'provider answered with status 500'],
    noModule: [{ ...web, credentials: 'absent.mjs' }, 'credentials names .*absent.mjs'],
    tokensThrow: [{ ...web, credentials: 'throws.mjs' }, 'credentials module threw'],
    tokensHang: [{ ...web, credentials: 'hangs.mjs' }, '"credentials" did not answer'],
    expired: [{ ...web, credentials: 'expired.mjs' }, "does not accept the actor's token"],
  }
  const { status, found } = await doctor(Object.fromEntries(Object.entries(cases).map(([name, [it]]) => [name, it])))
  for (const [name, [, cause]] of Object.entries(cases))
    expect(found[name]).toEqual({ name: `providers.${name}`, ready: false, detail: expect.stringMatching(cause) })
  expect([status, ...tokens]).toEqual([1, 'Bearer SECRET-expired'])
})
