import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Client } from '../client/index.js'
import { ConfigError } from '../protocol/errors.js'
import { firstMistake, pathText } from '../protocol/issues.js'
import { openGateway } from './open.js'
import type { GatewayOptions } from './options.js'
import { settingsSchema } from './settings.js'

export interface Gateway {
  /** The project, `default` unless named, is created if it is new. */
  client(options?: { project?: string }): Client
  close(): Promise<void>
}

/** A gateway in this process, with no server. `database: ':memory:'` gives a store that lasts until `close`. */
export async function createGateway(options: GatewayOptions): Promise<Gateway> {
  const { data: settings, error } = settingsSchema.safeParse(options)
  if (error) {
    const { path, message } = firstMistake(error.issues)
    throw new ConfigError(`createGateway: ${pathText(path) || 'its argument'} ${message}.`)
  }
  // The store reads and writes on separate connections, which can't share a database in memory.
  const scratch = settings.database === ':memory:' ? await mkdtemp(join(tmpdir(), 'source-recheck-')) : undefined
  const removeScratch = async () => void (scratch && (await rm(scratch, { recursive: true, force: true })))
  const database = scratch ? join(scratch, 'store.db') : settings.database
  const { client, close } = await openGateway({ ...settings, database, baseDir: process.cwd() }).catch(
    async (failure) => {
      await removeScratch()
      throw failure
    },
  )
  return { client, close: () => close().then(removeScratch) }
}
