import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { listen } from '../extension/support/reading.js'
import { runCommand, startGateway } from '../support/gateway.js'
import { atEnd, scratchDir, scratchPostgres, stores } from '../support/scratch.js'

const folderWith = (config: object, files = {}) =>
  scratchDir({ 'source-recheck.yaml': JSON.stringify(config), ...files })
const cli = (cwd: string, ...args: string[]) => runCommand('source-recheck', args, { cwd, env: { TOKEN: 'SECRET' } })

describe('doctor', () => {
  test('finds a new setup ready, and creates nothing', async () => {
    const dir = folderWith({ providers: { docs: { type: 'files', root: '.' } } })
    const { status, stdout } = await cli(dir, 'doctor')
    expect(stdout).toMatch(
      /^ready +configuration .*\nready +store +serve will create .*\nready +providers.docs +files\nrights +providers.docs +Not per actor.*\n$/,
    )
    expect([status, readdirSync(dir)]).toEqual([0, ['source-recheck.yaml']])
    expect((await cli(folderWith({ database: await scratchPostgres() }), 'doctor')).stdout).toContain(
      'serve will set it up',
    )
  })

  test.each(stores)('finds a %s store ready while it is served', async (store) => {
    const { dir } = await startGateway({ store })
    expect(await cli(dir, 'doctor')).toMatchObject({ status: 0, stdout: expect.stringMatching(`store +${store}`) })
  })

  test('gives the fix for each part that is not ready, and prints no secret', async () => {
    const refusing = await listen((_, response) => response.writeHead(401).end('SECRET'))
    const notPostgres = await listen(() => {})
    const database = `postgres://user:\${TOKEN}@${new URL(notPostgres.url).host}/db`
    const providers = {
      root: { type: 'files', root: 'absent' },
      access: { type: 'files', root: '.', access: 'access.yaml' },
      repo: { type: 'git', repo: '.' },
      token: { type: 'http', url: `${refusing.url}?key=\${TOKEN}`, token: '${TOKEN}' },
      rows: { type: 'sql', database, query: 'select * from t where id in (:ids)' },
      server: { type: 'mcp', command: 'no-such-program', args: ['${TOKEN}'] },
      needs: { type: 'module', path: 'needs.mjs' },
      throws: { type: 'module', path: 'throws.mjs' },
      bare: { type: 'module', path: 'bare.mjs' },
    }
    const dir = folderWith(
      { database, providers },
      {
        'access.yaml': 'alice: ["**"]\nbob: [7]',
        'needs.mjs': `export default { requires: { env: ['TOKEN', 'constructor'], bins: ['sh', 'no-such-program'] } }`,
        'throws.mjs': 'export default { recheck() { throw new Error(process.env.TOKEN) } }',
        'bare.mjs': 'export default {}',
      },
    )
    const { status, stdout, stderr } = await cli(dir, 'doctor', '--json')
    const { ready, findings } = JSON.parse(stdout)
    expect([status, ready]).toEqual([1, false])
    expect(findings.filter(({ ready }: any) => !ready).map(({ detail }: any) => detail)).toEqual(
      [
        'Check the key "database"',
        'Create the folder .*absent',
        'access.yaml:2:1 .* Put quotes',
        'Check that "git -C',
        'status 401. Correct its token',
        // The driver tries to connect for a while, which on a busy machine outlasts the probe.
        'Start it, or correct the key "database"|within 4000 ms. Check that its origin is running',
        '^Install no-such-program',
        '^Set the environment variable constructor. Install no-such-program, or put it on the PATH.$',
        'threw. See .*throws.mjs:1',
        'Give it a recheck function',
      ].map((fix) => expect.stringMatching(fix)),
    )
    expect(stdout + stderr).not.toContain('SECRET')
  })

  test('does not print a connection string as the path of a store', async () => {
    const { status, stdout } = await cli(folderWith({ database: 'host=db password=${TOKEN}' }), 'doctor')
    expect([status, stdout]).toEqual([2, expect.stringContaining('or a postgres:// URL')])
    expect(stdout).not.toContain('SECRET')
  })

  test('exits 2 for a mistake in the configuration', async () => {
    const { status, stdout } = await cli(folderWith({ providers: { docs: { type: 'files' } } }), 'doctor')
    expect([status, stdout]).toEqual([
      2,
      expect.stringMatching(/^not ready +configuration .*providers.docs.root is required/),
    ])
  })
})

describe('check-provider', () => {
  const tickets = ['--actor', 'alice', '--id', 'T-1', '--id', 'T-2', '--forbidden-actor', 'bob']

  test('passes the example, as a module and served over HTTP', async () => {
    const server = spawn(process.execPath, ['examples/provider/serve.mjs'], { env: { PORT: '0' } })
    atEnd(() => server.kill())
    const url = String(await once(server.stdout, 'data')).trim()
    for (const target of ['examples/provider/tickets.mjs', url]) {
      const { status, stdout } = await cli('.', 'check-provider', target, ...tickets)
      expect([status, stdout]).toEqual([0, expect.stringMatching(/^(passed +[a-z-]+( .*)?\n){7}$/)])
    }
  })

  test('fails a configured provider that lets everyone read, and names the providers that there are', async () => {
    const dir = folderWith({ providers: { docs: { type: 'files', root: '.' } } }, { 'T-1': '1', 'T-2': '2' })
    const { status, stdout } = await cli(dir, 'check-provider', 'docs', '--json', ...tickets)
    const failed = JSON.parse(stdout).checks.filter(({ status }: any) => status === 'failed')
    expect([status, failed]).toMatchObject([1, [{ name: 'forbidden-actor' }]])
    const unknown = await cli(dir, 'check-provider', 'constructor', ...tickets)
    expect(unknown).toMatchObject({ status: 2, stderr: expect.stringContaining('It has: docs.') })
  })
})
