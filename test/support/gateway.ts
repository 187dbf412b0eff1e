import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { loadConfig } from '../../src/cli/config.js'
import { startServer } from '../../src/cli/serve.js'
import { atEnd, scratchDatabase, scratchDir, type stores } from './scratch.js'

export const ADMIN_KEY = 'the-admin-key-of-the-tests'

export const commands = {
  'source-recheck': fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url)),
  'storage-migrate': fileURLToPath(new URL('../../dist/migrate/main.js', import.meta.url)),
}

/** Starts a built command. `ended` gives its exit status and all that it printed. */
export function startCommand(
  name: keyof typeof commands,
  args: string[],
  options: { cwd?: string; env?: object; node?: string } = {},
) {
  const env = { ...process.env, SOURCE_RECHECK_ADMIN_KEY: ADMIN_KEY, ...options.env }
  const child = spawn(options.node ?? process.execPath, [commands[name], ...args], {
    cwd: options.cwd,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const output = { stdout: '', stderr: '' }
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text
    })
  }
  const ended = once(child, 'close').then(([status]) => ({ status, ...output }))
  const kill = (signal: NodeJS.Signals = 'SIGKILL') => {
    child.kill(signal)
    return ended
  }
  atEnd(kill)
  return { child, output, ended, kill }
}

export const runCommand = (...args: Parameters<typeof startCommand>) => startCommand(...args).ended

export interface Answer {
  status: number
  headers: Headers
  text: string
  body: any
}

/** A string or bytes are sent as they are, anything else as JSON. */
export function callerOf(url: string) {
  return async (
    method: string,
    path: string,
    body?: unknown,
    init: { key?: string | null; signal?: AbortSignal } = {},
  ): Promise<Answer> => {
    const { key = ADMIN_KEY, signal } = init
    const isRaw = body === undefined || typeof body === 'string' || body instanceof Uint8Array
    const headers = key === null ? {} : { authorization: `Bearer ${key}` }
    const response = await fetch(url + path, {
      method,
      headers,
      signal,
      body: isRaw ? body : JSON.stringify(body),
    } as RequestInit)
    const text = await response.text()
    const isJson = response.headers.get('content-type')?.includes('json')
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined }
  }
}

/** Any other key goes into the configuration file. */
interface Setup {
  store?: (typeof stores)[number]
  dir?: string
  database?: string
  [setting: string]: unknown
}

async function configure({ store = 'sqlite', dir = scratchDir(), database, ...settings }: Setup) {
  database ??= await scratchDatabase(store)
  const config = join(dir, 'source-recheck.yaml')
  writeFileSync(config, JSON.stringify({ database, listen: '127.0.0.1:0', ...settings }))
  return { dir, database, config }
}

/** The real server in the test's own process: quick to start. */
export async function startGateway(setup: Setup = {}) {
  const place = await configure(setup)
  process.env.SOURCE_RECHECK_ADMIN_KEY = ADMIN_KEY
  const { url, gateway, close } = await startServer(loadConfig(place.config))
  let closing: Promise<void> | undefined
  const stop = () => (closing ??= close())
  atEnd(stop)
  return { ...place, url, call: callerOf(url), services: gateway.services, stop }
}

/** `source-recheck serve` in a process of its own, which can be killed. */
export async function spawnGateway({ env, node, ...setup }: Setup & { env?: object; node?: string } = {}) {
  const place = await configure(setup)
  const { child, output, ended, kill } = startCommand('source-recheck', ['serve', '--config', place.config], {
    cwd: place.dir,
    env,
    node,
  })
  const url = await new Promise<string>((resolve, reject) => {
    const look = () => {
      const found = /"url":"([^"]+)"/.exec(output.stderr)?.[1]
      if (!found) return
      child.stderr.off('data', look)
      resolve(found)
    }
    child.stderr.on('data', look)
    ended.then(({ stderr }) => reject(new Error(`serve ended: ${stderr}`)))
  })
  return {
    ...place,
    url,
    call: callerOf(url),
    pid: child.pid!,
    output,
    stop: (signal: NodeJS.Signals = 'SIGTERM') => kill(signal),
  }
}
