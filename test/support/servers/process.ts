import { spawn } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { unprivilegedUser } from '../postgres-server.mjs'
import { pathOf } from '../programs.js'
import { atEnd } from '../scratch.js'

const START_TIMEOUT_MS = 100_000

/** Below the range from which the system hands out ports, so that no other test is given one while a server is down. */
export async function unusedPorts(count: number) {
  const ports = new Set<number>()
  while (ports.size < count) {
    const port = randomInt(10_000, 32_000)
    const server = createServer().listen(port, '127.0.0.1')
    await once(server, 'listening').then(
      () => new Promise((closed) => server.close(closed)).then(() => ports.add(port)),
      () => {},
    )
  }
  return [...ports]
}

/** A server inherits no proxy, cloud credentials or settings from the machine. */
export const optionsIn = (dir: string) => ({
  ...unprivilegedUser(),
  cwd: dir,
  env: { PATH: process.env.PATH, HOME: dir, TMPDIR: dir, DO_NOT_TRACK: '1', AWS_EC2_METADATA_DISABLED: 'true' },
})

/** Runs a server until the file's tests end. It can be stopped and started again. `isReady` may throw. */
export async function runServer(program: string, args: string[], dir: string, isReady: () => Promise<boolean>) {
  let kill = async () => {}
  async function start() {
    const child = spawn(pathOf(program), args, { ...optionsIn(dir), stdio: ['ignore', 'pipe', 'pipe'] })
    const ended = once(child, 'exit')
    kill = async () => void (child.kill('SIGKILL') && (await ended))
    let log = ''
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log = (log + text).slice(-4000)))
    const deadline = Date.now() + START_TIMEOUT_MS
    while (!(await isReady().catch(() => false))) {
      if (child.exitCode !== null || Date.now() > deadline) throw new Error(`${program} did not start:\n${log}`)
      await sleep(100)
    }
  }
  const stop = () => kill()
  atEnd(stop)
  await start()
  return { start, stop }
}

export const answersOk = async (url: string) => (await fetch(url, { signal: AbortSignal.timeout(5000) })).ok
