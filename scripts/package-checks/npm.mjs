import { execFileSync } from 'node:child_process'
import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

export const scratch = mkdtempSync(join(tmpdir(), 'source-recheck-package-'))

export const gitFlags = []

export function run(cwd, program, ...args) {
  console.log(`> ${program} ${args.join(' ')}`)
  execFileSync(program, args, { cwd, stdio: 'inherit' })
}

export function newProject() {
  const folder = mkdtempSync(join(scratch, 'project-'))
  writeFileSync(join(folder, 'package.json'), '{"private": true}')
  return folder
}

export const install = (project, ...args) =>
  run(project, 'npm', 'install', '--silent', '--no-audit', '--no-fund', ...args)
