import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { expect } from 'vitest'
import { commands } from '../support/gateway.js'
import { atEnd, scratchDir } from '../support/scratch.js'

export const blocksOf = (markdown: string) =>
  [...markdown.matchAll(/^```(\w+)\n(.*?)^```/gms)].map(([, language, code]) => ({ language, code }))

/** An empty folder in which this checkout stands for the installed package, for `import` and for `npx`. */
export function installedFolder() {
  const cwd = scratchDir({
    'bin/npx': `#!/bin/sh\nshift\nexec "${process.execPath}" "${commands['source-recheck']}" "$@"`,
  })
  chmodSync(join(cwd, 'bin/npx'), 0o755)
  mkdirSync(join(cwd, 'node_modules'))
  symlinkSync(resolve('.'), join(cwd, 'node_modules/source-recheck'))
  const PATH = `${join(cwd, 'bin')}:${process.env.PATH}`
  return { cwd, env: { ...process.env, PATH, SOURCE_RECHECK_ADMIN_KEY: '', NO_COLOR: '1' } }
}

/** Runs a page's `serve` command until the test ends, with `port` in the configuration in place of the default one. */
export async function serve(folder: ReturnType<typeof installedFolder>, command: string, config: string, port: string) {
  const path = join(folder.cwd, config)
  writeFileSync(path, readFileSync(path, 'utf8').replace('8787', port))
  const server = spawn('sh', ['-c', `exec ${command}`], { ...folder, stdio: 'ignore' })
  atEnd(() => server.kill() && once(server, 'exit'))
  await expect.poll(async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).ok, { timeout: 30_000 }).toBe(true)
}
