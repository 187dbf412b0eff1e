// Starts the real parts, each in its own process, and ends them again.
import { execFileSync, fork, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, openSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import postgres from 'postgres'
import { Pool } from 'undici'
import { freePort, providePostgres } from '../../test/support/postgres-server.mjs'
import { startRelay } from '../../test/support/relay.mjs'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const FIRST_RELEASE = '3507af9'
const ADMIN_KEY = randomUUID()

/** `send` gives the status and the text; `post` gives the parsed body, and throws unless it is a success. */
export function callerOf(url, key) {
  const pool = new Pool(url, { keepAliveTimeout: 60_000 })
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${key}` }
  async function send(path, body) {
    const reply = await pool.request({ method: 'POST', path, headers, body })
    return { status: reply.statusCode, text: await reply.body.text() }
  }
  async function post(path, body) {
    const { status, text } = await send(path, JSON.stringify(body))
    if (status >= 300) throw new Error(`${path}: ${status} ${text.slice(0, 300)}`)
    return JSON.parse(text)
  }
  return { url, key, send, post, close: () => pool.destroy() }
}

export class Rig {
  #endings = []
  #postgres
  today = ROOT

  /** Runs `work`, then ends all that it started. */
  static async use(work) {
    const rig = new Rig()
    try {
      return await work(rig)
    } finally {
      for (const end of rig.#endings.reverse()) await end()
    }
  }

  #own(child) {
    const exited = once(child, 'exit')
    this.#endings.push(() => child.kill() && exited)
    return child
  }

  #caller(url, key) {
    const caller = callerOf(url, key)
    this.#endings.push(caller.close)
    return caller
  }

  /** `provider` or `bare`. */
  async start(name, ...args) {
    const child = this.#own(fork(fileURLToPath(new URL(`./${name}.mjs`, import.meta.url)), args))
    const [url] = await once(child, 'message')
    return { ...this.#caller(url, 'none'), pid: child.pid }
  }

  folder() {
    const dir = mkdtempSync(join(tmpdir(), 'source-recheck-bench-'))
    this.#endings.push(() => rmSync(dir, { recursive: true, force: true }))
    return dir
  }

  /** The folder of a build of 0.1.0, which uses today's dependencies. */
  firstRelease() {
    const root = this.folder()
    execFileSync('git', ['archive', '--output', join(root, 'source.tar'), FIRST_RELEASE], { cwd: ROOT })
    execFileSync('tar', ['-xf', 'source.tar'], { cwd: root })
    symlinkSync(join(ROOT, 'node_modules'), join(root, 'node_modules'))
    execFileSync(join(root, 'node_modules/.bin/tsc'), ['--noCheck'], { cwd: root })
    return root
  }

  async relay(url, delayMs) {
    const relay = await startRelay(url, delayMs)
    this.#endings.push(relay.close)
    return relay
  }

  async database(store) {
    if (store === 'sqlite') return join(this.folder(), 'store.db')
    if (!this.#postgres) {
      this.#postgres = await providePostgres()
      this.#endings.push(this.#postgres.stop)
    }
    const sql = postgres(this.#postgres.url, { max: 1 })
    const name = `bench_${randomUUID().replaceAll('-', '')}`
    await sql.unsafe(`create database ${name}`)
    this.#endings.push(() => sql.unsafe(`drop database ${name} with (force)`).finally(() => sql.end()))
    return Object.assign(new URL(this.#postgres.url), { pathname: `/${name}` }).href
  }

  /** `source-recheck serve` with its defaults and its log, called with a stored engine key. A provider is a URL or a whole entry. */
  async gateway(database, providerUrls, root = ROOT) {
    const [dir, port] = [this.folder(), await freePort()]
    const providers = Object.fromEntries(
      Object.entries(providerUrls).map(([name, url]) => [name, url.type ? url : { type: 'http', url }]),
    )
    writeFileSync(join(dir, 'source-recheck.json'), JSON.stringify({ database, listen: port, providers }))
    const env = { ...process.env, SOURCE_RECHECK_ADMIN_KEY: ADMIN_KEY }
    const stdio = ['ignore', 'ignore', openSync(join(dir, 'log'), 'w')]
    const { pid } = this.#own(
      spawn(process.execPath, [...process.execArgv, join(root, 'dist/src/cli/main.js'), 'serve'], {
        cwd: dir,
        env,
        stdio,
      }),
    )
    const url = `http://127.0.0.1:${port}`
    for (let tries = 0; !(await fetch(`${url}/readyz`).catch(() => ({}))).ok; tries++) {
      if (tries === 300) throw new Error(`The gateway did not start: ${readFileSync(join(dir, 'log'), 'utf8')}`)
      await sleep(100)
    }
    const { key } = await this.#caller(url, ADMIN_KEY).post('/v1/keys', { role: 'engine' })
    return { ...this.#caller(url, key), pid, logFile: join(dir, 'log') }
  }
}
