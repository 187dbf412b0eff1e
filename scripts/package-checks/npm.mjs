import { execFileSync } from 'node:child_process'
import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

export const scratch = mkdtempSync(join(tmpdir(), 'source-recheck-package-'))

// Where better-sqlite3 12 has to be compiled, optimising it would take most of the check's time.
const env = { ...process.env, CFLAGS: '-O0', CXXFLAGS: '-O0' }

export function run(cwd, program, ...args) {
  console.log(`> ${program} ${args.join(' ')}`)
  execFileSync(program, args, { cwd, env, stdio: 'inherit' })
}

export function newProject() {
  const folder = mkdtempSync(join(scratch, 'project-'))
  writeFileSync(join(folder, 'package.json'), '{"private": true}')
  return folder
}

export const install = (project, ...args) =>
  run(project, 'npm', 'install', '--loglevel=error', '--no-audit', '--no-fund', ...args)
