// Works on the store itself, so it also helps when every admin key is lost.
import { ConfigError } from '../protocol/errors.js'
import { firstMistake } from '../protocol/issues.js'
import { limits } from '../protocol/limits.js'
import { requests } from '../protocol/requests.js'
import type { Key } from '../protocol/types.js'
import * as keys from '../runmgr/admin/keys.js'
import { loadConfig } from './config.js'
import { withStore } from './store.js'

interface Options {
  config?: string
  json?: boolean
}

export async function createKey(options: Options & { role: string; project?: string[] }): Promise<void> {
  const { data: request, error } = requests.key.safeParse({ role: options.role, projects: options.project })
  if (error) {
    const { path, message } = firstMistake(error.issues)
    throw new ConfigError(`--${path[0] === 'role' ? 'role' : 'project'} ${message}.`)
  }
  const config = loadConfig(options.config)
  const created = await withStore(config, (store) => keys.createKey(store, request), { asItIs: false })
  if (!options.json) console.error(`Made ${created.id}. The key is shown this once:`)
  console.log(options.json ? JSON.stringify(created) : created.key)
}

export async function listKeys(options: Options): Promise<void> {
  const all: Key[] = []
  await withStore(loadConfig(options.config), async (store) => {
    for (let cursor: string | null = '0'; cursor !== null; ) {
      const page = await keys.listKeys(store, { limit: limits.maxListEntries, cursor })
      all.push(...page.keys)
      cursor = page.next
    }
  })
  if (options.json) return console.log(JSON.stringify({ keys: all }))
  if (all.length === 0)
    console.error('The store has no keys. Make one with "source-recheck keys create --role engine".')
  for (const { id, role, createdAt, projects } of all)
    console.log(`${id}  ${role.padEnd(6)}  ${createdAt}  ${projects?.join(',') ?? 'all projects'}`)
}

export async function deleteKey(id: string, options: Options): Promise<void> {
  await withStore(loadConfig(options.config), (store) => keys.deleteKey(store, id))
  console.error(`Deleted ${id}.`)
}
