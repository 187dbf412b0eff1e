import { EventEmitter } from 'node:events'
import { dirname, join, resolve } from 'node:path'
import type { Hono } from 'hono'
import { type Logger, pino } from 'pino'
import type { Client } from '../client/index.js'
import { openProviders } from '../extension/open.js'
import { provideSigner } from '../ledger/key-file.js'
import { Ledger } from '../ledger/ledger.js'
import { proxyFor } from '../network/proxy/settings.js'
import { createApp } from '../server/app.js'
import type { GatewayEvents, Services } from '../server/services.js'
import { dialectOf, isUrl } from '../store/database.js'
import { openStore } from '../store/open.js'
import { WriteProbe } from '../store/probe.js'
import { startBackground } from './background.js'
import { embeddedClient } from './embedded-client.js'
import type { Settings } from './settings.js'

export interface OpenGateway {
  app: Hono
  services: Services
  client(options?: { project?: string }): Client
  close(): Promise<void>
}

/** The SQLite file's absolute path, or the URL. */
export const databaseOf = ({ database, baseDir }: Pick<Settings, 'database' | 'baseDir'>): string =>
  isUrl(database) ? database : resolve(baseDir, database)

/** Where the ledger's key may be. A new one goes to the first. In process, on Postgres, there is no default. */
export function keyFilesOf(settings: Settings): string[] {
  const { ledger, baseDir, file } = settings
  if (ledger?.keyFile) return [resolve(baseDir, ledger.keyFile)]
  const database = databaseOf(settings)
  const folders = [...(file ? [baseDir] : []), ...(dialectOf(database) === 'sqlite' ? [dirname(database)] : [])]
  return [...new Set(folders)].map((folder) => join(folder, 'ledger.key'))
}

/** Puts the parts together, for a server or for use in process. */
export async function openGateway(settings: Settings, log: Logger = pino({ enabled: false })): Promise<OpenGateway> {
  // A proxy's wrong URL stops the start, and not the first message.
  if (settings.watch) proxyFor(new URL(settings.watch.webhook.url))
  const events: GatewayEvents = new EventEmitter()
  const reader = await openProviders(settings.providers, {
    baseDir: settings.baseDir,
    onRequest: (event) => events.emit('providerRequest', event),
  })
  const store = await openStore(databaseOf(settings)).catch(async (error) => {
    await reader.close()
    throw error
  })
  const keyFiles = keyFilesOf(settings)
  const signer = await (keyFiles.length > 0 ? provideSigner(store.reader, keyFiles) : undefined)?.catch(
    async (error) => {
      await Promise.all([reader.close(), store.close()])
      throw error
    },
  )
  const probe = new WriteProbe(store)
  const services: Services = {
    runtime: {
      store,
      reader,
      deadlineMs: settings.deadlineMs,
      killSwitch: settings.killSwitch,
      onDecision: (event) => events.emit('decision', event),
      onStoreError({ message }) {
        probe.noteFailure()
        log.warn({ cause: message }, 'the store failed a request')
      },
    },
    ledger: new Ledger(store, signer),
    events,
    log,
    adminKeyHashes: new Set(),
    checkWritable: () => probe.check(),
    isStopping: false,
  }
  const app = createApp(services)
  const jobs = startBackground(settings, services)
  let closing: Promise<void> | undefined

  async function close(): Promise<void> {
    services.isStopping = true
    await jobs.stop()
    await reader.close()
    await store.close()
  }

  return { app, services, client: embeddedClient(app, services), close: () => (closing ??= close()) }
}
