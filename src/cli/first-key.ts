import { existsSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { databaseOf } from '../gateway/open.js'
import { sha256 } from '../protocol/digest.js'
import { ConfigError } from '../protocol/errors.js'
import { createKey, hasAdminKey, newSecret } from '../runmgr/admin/keys.js'
import type { Services } from '../server/services.js'
import type { Config } from './config.js'

/** An existing file may hold another store's key, so it is never replaced. */
function freeKeyFile(folder: string): string {
  for (let number = 1; ; number++) {
    const file = join(folder, number === 1 ? 'admin.key' : `admin-${number}.key`)
    if (!existsSync(file)) return file
  }
}

/** Takes the admin key from the environment, or makes one for a store that has none. Returns a new key's file. */
export async function provideAdminKey(
  config: Config,
  { runtime: { store }, adminKeyHashes }: Services,
): Promise<string | undefined> {
  const given = process.env.SOURCE_RECHECK_ADMIN_KEY?.trim()
  if (given && !/^[!-~]+$/.test(given))
    throw new ConfigError('SOURCE_RECHECK_ADMIN_KEY must be ASCII without spaces, since it travels in a header.')
  if (given) adminKeyHashes.add(sha256(given))
  if (given || (await hasAdminKey(store))) return undefined
  const file = freeKeyFile(store.dialect === 'sqlite' ? dirname(databaseOf(config)) : config.baseDir)
  const key = newSecret()
  // The file first: a key that is stored but written nowhere would lock everybody out.
  try {
    writeFileSync(file, `${key}\n`, { mode: 0o600, flag: 'wx', flush: true })
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    // Another first start has just made one there.
    if (code === 'EEXIST') return undefined
    throw new ConfigError(`Can't write a first admin key to ${file} (${code}). Set SOURCE_RECHECK_ADMIN_KEY instead.`)
  }
  await createKey(store, { role: 'admin' }, key)
  return file
}
