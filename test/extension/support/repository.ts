import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { readinessOf } from '../../../src/extension/checks/readiness.js'
import { providersSchema } from '../../../src/extension/config.js'
import { scratchDir } from '../../support/scratch.js'
import { git } from './worlds.js'

/** A repository whose branch `main` holds these files. */
export function repositoryWith(files: Record<string, string>) {
  const repo = scratchDir()
  git(repo, 'init', '-qb', 'main')
  git(repo, 'config', 'core.safecrlf', 'false')
  git(repo, 'config', 'core.autocrlf', 'false')
  function commit(changed: Record<string, string>) {
    for (const [id, text] of Object.entries(changed)) {
      mkdirSync(dirname(join(repo, id)), { recursive: true })
      writeFileSync(join(repo, id), text)
    }
    git(repo, 'add', '-A')
    git(repo, 'commit', '-qm', 'Change', '--allow-empty')
  }
  commit(files)
  return { repo, commit }
}

/** What `doctor` finds for one provider. */
export const doctorOf = (entry: unknown) =>
  readinessOf(
    providersSchema.parse({ p: entry }).p!,
    { name: 'p', baseDir: '.' },
    { actor: 'alice', deadlineMs: 30_000 },
  )
