import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Git } from './command.js'

const NAMES = ['filter', 'text', 'eol', 'crlf'] as const

/** Each is `set`, `unset` or a value, and absent if nothing specifies it. */
export type Attributes = Partial<Record<(typeof NAMES)[number], string>>

/** git reads attributes from an index or a working tree. Neither need match the ref, so it gets an index of its own. */
async function checkAttributes(git: Git, paths: string[], files: Map<string, string>): Promise<string | undefined> {
  const input = `${paths.join('\0')}\0`
  const folder = await mkdtemp(join(tmpdir(), 'source-recheck-')).catch(() => undefined)
  if (!folder) return undefined
  try {
    const env = { GIT_INDEX_FILE: join(folder, 'index') }
    const entries = [...files].map(([path, oid]) => `100644 ${oid}\t${path}\0`).join('')
    if (entries && (await git.run(['update-index', '-z', '--index-info'], { input: entries, env })) === undefined)
      return undefined
    return await git.run(['check-attr', '--cached', '--stdin', '-z', ...NAMES], { input, env })
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

/** By path. Empty if git can't tell, as when it lacks one of `files`, or there is no temporary folder. */
export async function attributesOf(git: Git, paths: string[], files: Map<string, string>) {
  const output = paths.length > 0 ? await checkAttributes(git, paths, files) : undefined
  const attributes = new Map<string, Attributes>()
  for (const [, path = '', name = '', value] of output?.matchAll(/([^\0]*)\0([^\0]*)\0([^\0]*)\0/g) ?? [])
    attributes.set(path, { ...attributes.get(path), ...(value !== 'unspecified' && { [name]: value }) })
  return attributes
}
