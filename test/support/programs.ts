import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { chownSync, existsSync } from 'node:fs'
import { connect } from 'node:net'
import { delimiter, join } from 'node:path'
import { describe, vi } from 'vitest'
import { findBinaries, unprivilegedUser } from './postgres-server.mjs'
import { atEnd, scratchDir } from './scratch.js'

const folders = [findBinaries() ?? '', ...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'].filter(Boolean)
const find = (program: string) => folders.map((folder) => join(folder, program)).find((path) => existsSync(path))

export function pathOf(program: string) {
  const path = find(program)
  if (!path) throw new Error(`${program} is not installed. test/support/set-up-programs.mjs names its package.`)
  return path
}

/** Without one of `programs` the tests called `name` are left out, and this says so. In CI they run, and fail. */
export function isLeftOut(programs: string[], name: string) {
  const missing = programs.filter((program) => !find(program))
  if (missing.length === 0 || process.env.CI === 'true') return false
  process.stderr.write(`LEFT OUT, for want of ${missing.join(', ')}: "${name}".\n`)
  return true
}

export function describeWith(programs: string[], name: string, suite: () => void) {
  describe.skipIf(isLeftOut(programs, name))(name, suite)
}

/** A folder of the user that servers run as. */
export function serverDir(files: Record<string, string | Uint8Array> = {}) {
  const [dir, { uid, gid }] = [scratchDir(files), unprivilegedUser()]
  if (uid) for (const name of ['', ...Object.keys(files)]) chownSync(join(dir, name), uid, gid)
  return dir
}

/** Runs a server until the file's tests end, and waits for it to listen. */
export async function startServer(program: string, args: string[], dir: string, port: number) {
  const child = spawn(pathOf(program), args, { ...unprivilegedUser(), cwd: dir, stdio: 'ignore' })
  const ended = once(child, 'exit')
  atEnd(() => child.kill('SIGKILL') && ended)
  await vi.waitFor(async () => {
    const socket = connect(port, '127.0.0.1')
    await once(socket, 'connect')
    socket.destroy()
  }, 20_000)
}
