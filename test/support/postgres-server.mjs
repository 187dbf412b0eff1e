// Finds a real Postgres for the tests and the benchmarks.
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'

const HOW_TO_GET_ONE = `No Postgres could be had. Do one of these:
  - set TEST_DATABASE_URL to a superuser's URL, such as postgres://postgres:secret@127.0.0.1:5432/postgres
  - start Docker
  - install the server's binaries: "apt-get install postgresql" or "brew install postgresql"`

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await new Promise((closed) => server.close(closed))
  return port
}

export function findBinaries() {
  const debian = '/usr/lib/postgresql'
  const versions = existsSync(debian) ? readdirSync(debian).sort((a, b) => b - a) : []
  const folders = [...(process.env.PATH ?? '').split(delimiter), ...versions.map((name) => join(debian, name, 'bin'))]
  return folders.find((folder) => existsSync(join(folder, 'initdb')))
}

/** Postgres refuses to run as root. */
export function unprivilegedUser() {
  if (process.getuid?.() !== 0) return {}
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }))
  return { uid: id('-u'), gid: id('-g') }
}

async function startLocal() {
  const binaries = findBinaries()
  if (!binaries) throw new Error(HOW_TO_GET_ONE)
  const dir = mkdtempSync(join(tmpdir(), 'source-recheck-postgres-'))
  const user = unprivilegedUser()
  if (user.uid) chownSync(dir, user.uid, user.gid)
  const run = (program, ...args) =>
    execFileSync(join(binaries, program), ['-D', join(dir, 'data'), ...args], { ...user, cwd: dir, stdio: 'pipe' })
  const port = await freePort()
  const settings = `-p ${port} -k ${dir} -c listen_addresses=127.0.0.1 -c max_connections=300`
  run('initdb', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync')
  run('pg_ctl', '-w', '-l', join(dir, 'log'), '-o', settings, 'start')
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    /** As after a crash. */
    restart: async () => run('pg_ctl', '-w', '-l', join(dir, 'log'), '-m', 'immediate', 'restart'),
    async stop() {
      run('pg_ctl', '-w', '-m', 'immediate', 'stop')
      rmSync(dir, { recursive: true, force: true })
    },
  }
}

async function startContainer() {
  const { PostgreSqlContainer } = await import('@testcontainers/postgresql')
  const container = await new PostgreSqlContainer('postgres:17-alpine')
    .withExposedPorts({ container: 5432, host: await freePort() })
    .withCommand(['postgres', '-c', 'max_connections=300'])
    .start()
  return { url: container.getConnectionUri(), restart: () => container.restart(), stop: () => container.stop() }
}

/** A server of the caller's own, which it may restart. */
export const startPostgres = () => startContainer().catch(startLocal)

export async function providePostgres() {
  const url = process.env.TEST_DATABASE_URL
  return url ? { url, stop: async () => {} } : startPostgres()
}
