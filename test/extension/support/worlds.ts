import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { connect, createServer, type Socket } from 'node:net'
import { dirname, join, resolve } from 'node:path'
import { getRequestListener } from '@hono/node-server'
import { createMcpHandler } from '@modelcontextprotocol/server'
import { defineProvider } from '../../../src/extension/index.js'
import { connectSqlite } from '../../../src/sqlite/driver.js'
import { isLeftOut } from '../../support/programs.js'
import { atEnd, queryPostgres, scratchDir, scratchPostgres } from '../../support/scratch.js'
import { startSeaweedFs } from '../../support/servers/seaweedfs.js'
import { notesServer } from './mcp-server.mjs'
import { jsonOf, listen } from './reading.js'

/** A real origin, in which alice may read everything and bob nothing, and the entry that reads from it. */
export interface World {
  entry: any
  dir?: string
  put(id: string, text: string): unknown
  remove(id: string): unknown
  /** Withdraws alice's right, or gives it back. Absent where the origin knows no actors. */
  allow?(isAllowed: boolean): unknown
  /** The reason for a withdrawn right, where it is not `source_forbidden`. */
  withdrawn?: string
  stop(): unknown
  start(): unknown
}

const folder = (root: string) => {
  mkdirSync(root, { recursive: true })
  return {
    put(id: string, text: string) {
      mkdirSync(dirname(join(root, id)), { recursive: true })
      writeFileSync(join(root, id), text)
    },
    remove: (id: string) => rmSync(join(root, id)),
  }
}

const movable = (path: string) => ({
  stop: () => renameSync(path, `${path}.away`),
  start: () => renameSync(`${path}.away`, path),
})

const mark = (file: string, isSet: boolean) => (isSet ? writeFileSync(file, '') : rmSync(file))

function accessFile(dir: string) {
  const allow = (isAllowed: boolean) => writeFileSync(join(dir, 'access.yaml'), isAllowed ? 'alice: ["**"]' : '{}')
  allow(true)
  return { access: join(dir, 'access.yaml'), allow }
}

function memory() {
  const state = { texts: new Map<string, string>(), isAllowed: true }
  const answer = (actor: string, id: string): any => {
    if (actor !== 'alice' || !state.isAllowed) return { id, status: 'forbidden' }
    return state.texts.has(id) ? { id, status: 'ok', text: state.texts.get(id) } : { id, status: 'missing' }
  }
  return {
    answer,
    recheck: ({ actor, sources }: any) => ({ sources: sources.map(({ id }: any) => answer(actor, id)) }),
    put: (id: string, text: string) => state.texts.set(id, text),
    remove: (id: string) => state.texts.delete(id),
    allow: (isAllowed: boolean) => (state.isAllowed = isAllowed),
  }
}

export const git = (repo: string, ...args: string[]) =>
  execFileSync('git', ['-C', repo, '-c', 'user.name=alice', '-c', 'user.email=alice@example.com', ...args], {
    encoding: 'utf8',
  }).trim()

/** A TCP proxy, so that a test can take a server away from one client. */
async function proxyTo(url: URL) {
  const { hostname, port: target } = url
  const sockets = new Set<Socket>()
  const server = createServer((near) => {
    const far = connect(Number(target), hostname)
    for (const socket of [near, far]) sockets.add(socket.on('error', () => {}).setNoDelay())
    near.pipe(far).pipe(near)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address() as any
  const stop = () => {
    server.close()
    for (const socket of sockets) socket.destroy()
  }
  atEnd(stop)
  url.host = `127.0.0.1:${port}`
  return { stop, start: () => once(server.listen(port, '127.0.0.1'), 'listening') }
}

/** A database, and roles of its own: `login` may become `reader` and `stranger`. */
export async function postgresWithRoles() {
  const [login, reader, stranger] = ['login', 'reader', 'stranger'].map((role) => `${role}_${randomUUID().slice(0, 8)}`)
  const server = process.env.TEST_DATABASE_URL!
  await queryPostgres(
    server,
    `create role ${login} login noinherit password 'secret'; create role ${reader}; create role ${stranger};
     grant ${reader}, ${stranger} to ${login}`,
  )
  atEnd(() => queryPostgres(server, `drop role ${login}, ${reader}, ${stranger}`))
  const admin = await scratchPostgres()
  const url = Object.assign(new URL(admin), { username: login, password: 'secret' })
  const run = (text: string, values?: any[]) => queryPostgres(admin, text, values)
  return { url, admin, run, login: login!, reader: reader!, stranger: stranger! }
}

function mcpNotes() {
  const dir = scratchDir()
  return { dir, ...folder(join(dir, 'notes')), allow: (isAllowed: boolean) => mark(join(dir, 'withdrawn'), !isAllowed) }
}

async function web(selector?: string): Promise<World> {
  const { answer, ...state } = memory()
  const { url, stop, start } = await listen((request, response) => {
    const { status, text } = answer(String(request.headers['x-actor']), decodeURIComponent(request.url!.slice(6)))
    const page = selector ? `<time>${performance.now()}</time><main>${text}</main>` : text
    response.writeHead({ ok: 200, missing: 404, forbidden: 403 }[status as 'ok'], { etag: '"same"' }).end(page)
  })
  return { entry: { type: 'web', url: `${url}/wiki`, actorHeader: 'X-Actor', selector }, ...state, stop, start }
}

export const worlds: Record<string, () => World | Promise<World>> = {
  files() {
    const dir = scratchDir()
    const [root, { access, allow }] = [join(dir, 'docs'), accessFile(dir)]
    return { entry: { type: 'files', root, access }, dir, allow, ...folder(root), ...movable(root) }
  },

  git() {
    const dir = scratchDir()
    const [repo, { access, allow }] = [join(dir, 'repo'), accessFile(dir)]
    const files = folder(repo)
    const commit = (_change?: unknown) => git(repo, 'add', '-A') + git(repo, 'commit', '-qm', 'Change', '--allow-empty')
    commit(git(repo, 'init', '-qb', 'main'))
    return {
      entry: { type: 'git', repo, ref: 'main', access },
      put: (id, text) => commit(files.put(id, text)),
      remove: (id) => commit(files.remove(id)),
      allow,
      ...movable(join(repo, '.git')),
    }
  },

  sqlite() {
    const database = join(scratchDir(), 'notes.db')
    const run = (text: string, ...values: string[]) => {
      const db = connectSqlite(database)
      db.prepare(text).run(...values)
      db.close()
    }
    run('create table notes (id text primary key, body text)')
    run("create table readers as select 'alice' as name")
    const query =
      'select id, body as text, :actor in (select name from readers) as allowed from notes where id in (:ids)'
    return {
      entry: { type: 'sql', database, query },
      put: (id, text) => run('replace into notes values (?, ?)', id, text),
      remove: (id) => run('delete from notes where id = ?', id),
      allow: (isAllowed) => run('update readers set name = ?', isAllowed ? 'alice' : 'nobody'),
      ...movable(database),
    }
  },

  async postgres() {
    const { url, run, login } = await postgresWithRoles()
    await run(`create table notes (id text primary key, body text, reader text default 'alice');
               alter table notes enable row level security; grant select on notes to ${login};
               create policy own on notes using (reader = current_setting('app.actor'))`)
    const proxy = await proxyTo(url)
    const query = 'select id, body as text from notes where id in (:ids)'
    return {
      entry: { type: 'sql', database: url.href, query, actorSetting: 'app.actor' },
      put: (id, text) => run('insert into notes values ($1, $2) on conflict (id) do update set body = $2', [id, text]),
      remove: (id) => run('delete from notes where id = $1', [id]),
      allow: (isAllowed) => run('update notes set reader = $1', [isAllowed ? 'alice' : 'nobody']),
      withdrawn: 'source_missing',
      ...proxy,
    }
  },

  web: () => web(),
  'web with a selector': () => web('main'),

  async s3() {
    const { endpoint, keysOf, put, remove } = await startSeaweedFs()
    const url = new URL(endpoint)
    const [proxy, { access, allow }] = [await proxyTo(url), accessFile(scratchDir())]
    return {
      entry: { type: 's3', endpoint: url.origin, bucket: 'docs', prefix: 'wiki/', access, ...keysOf('reader') },
      allow,
      put: (id, text) => put(`wiki/${id}`, text),
      remove: (id) => remove(`wiki/${id}`),
      ...proxy,
    }
  },

  'mcp over stdio'() {
    const notes = mcpNotes()
    const args = [resolve('test/extension/support/mcp-server.mjs'), notes.dir]
    const down = join(notes.dir, 'down')
    const entry = { type: 'mcp', command: process.execPath, args, prefix: 'note:///' }
    return { entry, ...notes, stop: () => mark(down, true), start: () => mark(down, false) }
  },

  async 'mcp over http'() {
    const notes = mcpNotes()
    const handler = createMcpHandler(() => notesServer(notes.dir))
    const listener = getRequestListener((request) => handler.fetch(request), { overrideGlobalObjects: false })
    const { url, stop, start } = await listen(listener)
    return { entry: { type: 'mcp', url, prefix: 'note:///' }, ...notes, stop, start }
  },

  'the reference MCP filesystem server'() {
    const dir = scratchDir()
    const root = join(dir, 'files')
    const server = resolve('node_modules/@modelcontextprotocol/server-filesystem/dist/index.js')
    // The wrapper leaves its process id behind, and refuses to start while the origin is to be down.
    const script = `test -e down && exit 1; echo $$ > pid; exec "$0" "$@"`
    const args = ['-c', `cd "${dir}"; ${script}`, process.execPath, server, root]
    return {
      entry: { type: 'mcp', command: 'sh', args, tool: 'read_text_file', argument: 'path', prefix: `${root}/` },
      ...folder(root),
      stop: () => execFileSync('sh', ['-c', 'touch down; kill -9 $(cat pid)'], { cwd: dir }),
      start: () => mark(join(dir, 'down'), false),
    }
  },

  async http() {
    const { recheck, ...state } = memory()
    const { url, stop, start } = await listen((request, response) =>
      jsonOf(request).then(
        (asked) => response.end(JSON.stringify(recheck(asked))),
        () => {},
      ),
    )
    return { entry: { type: 'http', url }, ...state, stop, start }
  },

  defineProvider() {
    const { recheck, ...state } = memory()
    let isUp = true
    const entry = defineProvider({
      recheck: (request) => (isUp ? recheck(request) : Promise.reject(new Error('down'))),
    })
    return { entry, ...state, stop: () => (isUp = false), start: () => (isUp = true) }
  },
}

export const worldNames = () => Object.keys(worlds).filter((name) => name !== 's3' || !isLeftOut(['weed'], name))
